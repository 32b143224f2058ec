#include "base/json.hpp"

#include <charconv>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"

namespace trainctl {
namespace {

constexpr const char* bytes_key = "$bytes";
constexpr int max_depth = 40;

std::string from_hex(const std::string& hex) {
  if (hex.size() % 2 != 0 || hex.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
    throw Error(Fault::bad_request, "$bytes takes pairs of hexadecimal digits");
  }
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(hex.data() + at, hex.data() + at + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

void unwrap_bytes(Json& value) {
  if (value.is_object() && value.size() == 1 && value.contains(bytes_key) && value.front().is_string()) {
    value = from_hex(value.front().get_ref<std::string&>());
  } else if (value.is_structured()) {
    for (auto& child : value) unwrap_bytes(child);
  }
}

/// Run before parsing, so that megabytes of brackets cost neither memory nor stack.
void check_depth(std::string_view text) {
  std::int64_t depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++at;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > max_depth) {
      throw Error(Fault::bad_request, strf("the JSON is nested more than {} deep", max_depth));
    }
  }
}

}  // namespace

std::string encode(const Json& value) {
  std::string text;
  append_json(text, value);
  return text;
}

Json already_encoded(std::string_view text) { return Json::binary({text.begin(), text.end()}); }

Json decode(std::string_view text) {
  check_depth(text);
  try {
    Json value = Json::parse(text);
    unwrap_bytes(value);
    return value;
  } catch (const Json::parse_error& error) {
    throw Error(Fault::bad_request, strf("not valid JSON (at byte {})", error.byte));
  } catch (const Json::out_of_range&) {
    throw Error(Fault::bad_request, "a number in the JSON is too large");
  }
}

std::string to_display_json(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace trainctl
