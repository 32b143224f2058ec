#include "base/json_text.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace trainctl {
namespace {

void append_hex(std::string& text, unsigned char byte) {
  text += "0123456789abcdef"[byte >> 4];
  text += "0123456789abcdef"[byte & 15];
}

void append_quoted(std::string& text, std::string_view bytes) {
  text += '"';
  for (;;) {
    const auto* special =
        std::ranges::find_if(bytes, [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; });
    const auto plain = static_cast<std::size_t>(special - bytes.begin());
    text.append(bytes.substr(0, plain));
    if (plain == bytes.size()) break;
    const char byte = bytes[plain];
    if (const auto at = std::string_view("\"\\\n\t").find(byte); at != std::string_view::npos) {
      text += {'\\', "\"\\nt"[at]};
    } else {
      text += "\\u00";
      append_hex(text, static_cast<unsigned char>(byte));
    }
    bytes.remove_prefix(plain + 1);
  }
  text += '"';
}

void append_wrapped(std::string& text, std::string_view bytes) {
  text += R"({"$bytes":")";
  for (const char byte : bytes) append_hex(text, static_cast<unsigned char>(byte));
  text += "\"}";
}

}  // namespace

void append_json_string(std::string& text, std::string_view bytes) {
  const auto* wide = std::ranges::find_if(bytes, [](unsigned char byte) { return byte >= 0x80; });
  if (is_utf8({wide, bytes.end()})) {
    append_quoted(text, bytes);
    return;
  }
  append_wrapped(text, bytes);
}

void append_json(std::string& text, const Json& value) {
  if (value.is_string()) {
    append_json_string(text, value.get_ref<const std::string&>());
  } else if (value.is_object() && value.size() == 1 && value.begin().key() == "$bytes" && value.front().is_string()) {
    // With its text wrapped, this map no longer looks like wrapped text itself.
    text += R"({"$bytes":)";
    append_wrapped(text, value.front().get_ref<const std::string&>());
    text += '}';
  } else if (value.is_structured()) {
    text += value.is_object() ? '{' : '[';
    for (auto child = value.begin(); child != value.end(); ++child) {
      if (child != value.begin()) text += ',';
      if (value.is_object()) {
        // The library refuses a key that is not UTF-8.
        is_utf8(child.key()) ? append_quoted(text, child.key()) : void(text += Json(child.key()).dump());
        text += ':';
      }
      append_json(text, *child);
    }
    text += value.is_object() ? '}' : ']';
  } else if (value.is_binary()) {
    text.append(value.get_binary().begin(), value.get_binary().end());
  } else if (value.is_number_integer() && !value.is_number_unsigned()) {
    text += std::to_string(value.get<std::int64_t>());
  } else if (value.is_number()) {
    text += value.dump();
  } else {
    text += value.is_null() ? "null" : (value.get<bool>() ? "true" : "false");
  }
}

}  // namespace trainctl
