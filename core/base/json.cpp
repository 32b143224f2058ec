#include "base/json.hpp"

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace trainctl {
namespace {

constexpr const char* bytes_key = "$bytes";
constexpr int max_depth = 40;

bool is_wrapped(const Json& value) {
  return value.is_object() && value.size() == 1 && value.contains(bytes_key) && value.front().is_string();
}

/// Also a map that looks like wrapped bytes has its text wrapped, so that it no longer does.
void wrap_bytes(Json& value, bool always = false) {
  if (value.is_string() && (always || !is_utf8(value.get_ref<std::string&>()))) {
    value = {{bytes_key, boost::algorithm::hex_lower(value.get_ref<std::string&>())}};
  } else if (value.is_structured()) {
    for (auto& child : value) wrap_bytes(child, is_wrapped(value));
  }
}

void unwrap_bytes(Json& value) {
  if (is_wrapped(value)) {
    value = boost::algorithm::unhex(value.front().get_ref<std::string&>());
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

std::string encode(Json value) {
  // Few values need wrapping, and a walk through all would take longer than writing them.
  if (auto text = to_display_json(value); !contains(text, "\uFFFD") && !contains(text, bytes_key)) return text;
  wrap_bytes(value);
  return value.dump();
}

Json decode(std::string_view text) {
  check_depth(text);
  try {
    Json value = Json::parse(text);
    if (contains(text, bytes_key) || contains(text, "\\u")) unwrap_bytes(value);
    return value;
  } catch (const Json::parse_error& error) {
    throw Error(Fault::bad_request, strf("not valid JSON (at byte {})", error.byte));
  } catch (const boost::algorithm::hex_decode_error&) {
    throw Error(Fault::bad_request, "$bytes takes pairs of hexadecimal digits");
  } catch (const Json::out_of_range&) {
    throw Error(Fault::bad_request, "a number in the JSON is too large");
  }
}

std::string to_display_json(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace trainctl
