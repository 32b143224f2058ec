// A YAML or JSON document as a tree of values that know their lines.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace trainctl::jobfile {

/// A YAML value. Scalars keep their written text: what it means is up to whoever reads it.
struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string text;
  std::vector<Node> children;
  std::string key;      ///< In the parent, if that is a map.
  int line = 0;         ///< From 1; 0 for a value that came from no file.
  bool quoted = false;  ///< The scalar is text, whatever it looks like.
};

/// Something wrong in a document, before it is known which document.
class Invalid : public std::runtime_error {
 public:
  Invalid(int line, const std::string& message) : std::runtime_error(message), line_(line) {}
  [[nodiscard]] int line() const { return line_; }

 private:
  int line_;
};

/// "job.yaml:3", or the source alone for line 0.
inline std::string place(const std::string& source, int line) {
  return line > 0 ? source + ":" + std::to_string(line) : source;
}

/// One YAML or JSON document, as people save it, with aliases and `<<` expanded and `{word}` read as that text.
/// Throws Invalid, also beyond 32 levels or 100,000 nodes.
Node parse_yaml(std::string text);

Node node_from_json(const Json& json);

}  // namespace trainctl::jobfile
