#include "jobfile/yaml.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include <nlohmann/json.hpp>
#include <re2/re2.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "jobfile/encoding.hpp"

namespace trainctl::jobfile {
namespace {

constexpr std::size_t max_depth = 32;
constexpr std::size_t max_nodes = 100'000;
constexpr std::size_t max_text = 8 * mib;

struct OverLimit : Invalid {
  using Invalid::Invalid;
};

/// Builds Nodes from the parser's events, which lets the limits act before an alias bomb goes off.
class Builder : public YAML::EventHandler {
 public:
  explicit Builder(std::string_view source) : source_(source) {}

  Node take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override { document_line_ = mark.line + 1; }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(leaf(Node::Kind::null, written_null(mark), mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    check_tag(mark, tag);
    check_quote_is_closed(mark);
    auto node = leaf(Node::Kind::scalar, value, mark);
    node.quoted = tag == "!" || tag.ends_with(":str");
    add(std::move(node), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Invalid(mark.line + 1, "this alias refers to a value that contains it");
    count(found->second, open_.size(), mark.line + 1);
    add(found->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    check_tag(mark, tag);
    open_.push_back({leaf(Node::Kind::list, "", mark), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    check_tag(mark, tag);
    open_.push_back({leaf(Node::Kind::map, "", mark), anchor, static_cast<std::size_t>(mark.pos)});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t position = 0;
    std::optional<Node> key;
  };

  [[nodiscard]] std::string_view source_at(std::size_t position) const {
    return source_.substr(std::min(position, source_.size()));
  }

  /// The parser drops the text of `null` and `~`, and marks an absent value with the place of the next token.
  [[nodiscard]] std::string written_null(const YAML::Mark& mark) const {
    const auto rest = source_at(static_cast<std::size_t>(mark.pos));
    const auto word = rest.substr(0, rest.substr(0, 5).find_first_of(" \t\n,]}:"));
    if (word != "~" && word != "null" && word != "Null" && word != "NULL") return "";
    const bool wants_key = !open_.empty() && open_.back().node.kind == Node::Kind::map && !open_.back().key;
    return std::string(rest.substr(word.size()).starts_with(':') && !wants_key ? "" : word);
  }

  static void check_tag(const YAML::Mark& mark, const std::string& tag) {
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      throw Invalid(mark.line + 1,
                    strf("YAML tags ({}) are not supported; if this is text, put it in quotes", shorten(tag, 60)));
    }
  }

  /// yaml-cpp lets a quoted value run to the end of the file.
  void check_quote_is_closed(const YAML::Mark& mark) const {
    static const RE2 unclosed(R"re((?s)"(?:[^"\\]|\\.)*\\?|'(?:[^']|'')*)re", RE2::Latin1);
    const auto rest = source_at(static_cast<std::size_t>(mark.pos));
    if (RE2::FullMatch({rest.data(), rest.size()}, unclosed))
      throw Invalid(mark.line + 1, "this quote is never closed");
  }

  Node leaf(Node::Kind kind, std::string text, const YAML::Mark& mark) {
    Node node{.kind = kind, .text = std::move(text), .line = mark.line + 1};
    count(node, open_.size(), node.line);
    return node;
  }

  void count(const Node& node, std::size_t depth, int line) {
    text_ += node.text.size() + node.key.size();
    if (depth >= max_depth && node.kind >= Node::Kind::list) {
      throw OverLimit(line, strf("values are nested deeper than the limit of {}", max_depth));
    }
    if (++nodes_ > max_nodes || text_ > max_text) {
      throw OverLimit(line, "with its aliases expanded, the file is over the limit of 100,000 values or 8 MiB");
    }
    for (const auto& child : node.children) count(child, depth + 1, line);
  }

  static void merge(Node& map) {
    const auto found = std::ranges::find(map.children, "<<", &Node::key);
    if (found == map.children.end()) return;
    Node merged = std::move(*found);
    map.children.erase(found);
    std::set<std::string> keys;
    for (const auto& child : map.children) keys.insert(child.key);
    for (const auto& source : merged.kind == Node::Kind::list ? merged.children : std::vector{merged}) {
      if (source.kind != Node::Kind::map) throw Invalid(merged.line, "`<<` takes a map or a list of maps");
      for (const auto& child : source.children) {
        if (keys.insert(child.key).second) map.children.push_back(child);
      }
    }
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    Node& node = closed.node;
    if (node.kind == Node::Kind::map) {
      const auto bare = node.children.size() == 1 ? strf("{{{}}}", node.children[0].key) : "";
      if (!bare.empty() && source_at(closed.position).starts_with(bare)) {
        node = {.kind = Node::Kind::scalar, .text = bare, .line = node.line};
      } else {
        merge(node);
      }
    }
    add(std::move(node), closed.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      if (node.kind >= Node::Kind::list) count(node, 0, node.line);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (node.kind == Node::Kind::null) return;
      if (root_.kind != Node::Kind::null) {
        throw Invalid(document_line_, "a second document, or stray text, begins here; a file holds one");
      }
      root_ = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.node.kind == Node::Kind::map) {
      if (!parent.key) {
        if (node.kind >= Node::Kind::list) throw Invalid(node.line, "a key must be text; put the value in quotes");
        parent.key = std::move(node);
        return;
      }
      node.key = std::move(parent.key->text);
      node.line = parent.key->line;
      parent.key.reset();
    }
    parent.node.children.push_back(std::move(node));
  }

  std::string_view source_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  Node root_;
  std::size_t nodes_ = 0;
  std::size_t text_ = 0;
  int document_line_ = 0;
};

/// JSON writes a character beyond U+FFFF as two escapes, which YAML does not take.
std::string with_yaml_escapes(std::string_view json) {
  std::string text;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const auto escape = json[at] == '\\' ? lower(json.substr(at, 4)) : "";
    if (escape >= "\\ud8" && escape <= "\\udb") {
      const auto character = Json::parse(strf("\"{}\"", json.substr(at, 12)));
      text += character.get<std::string>();
      at += 11;
    } else {
      text += json[at];
      if (!escape.empty()) text += json[++at];
    }
  }
  return text;
}

std::string explain(const YAML::ParserException& error, std::string_view text) {
  auto line = text;
  for (int skipped = 0; skipped < error.mark.line; ++skipped)
    line.remove_prefix(std::min(line.find('\n'), line.size() - 1) + 1);
  line = line.substr(0, line.find('\n'));
  std::string advice;
  if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
    advice = "; indent with spaces, not tabs";
  } else if (line.starts_with("```")) {
    advice = "; remove the ``` lines around it";
  } else if (trim(text).starts_with("//") || contains(text, " // ") || contains(text, "\n//")) {
    advice = "; a comment begins with #, not //";
  } else if (contains(text, ":\xC2\xA0")) {
    advice = "; a colon in the file is followed by a no-break space, where a plain one belongs";
  } else if (contains(error.msg, "escape") || contains(error.msg, "hex")) {
    advice = "; inside double quotes a backslash starts an escape, so use single quotes";
  } else if (line.find_first_of("{[") != std::string::npos || contains(error.msg, "illegal map value")) {
    advice = "; check the indentation and brackets, and put in quotes a value that holds `: `, `{` or `[`";
  }
  return strf("not valid YAML or JSON: {}{}", error.msg, advice);
}

/// Text copied from a web page has no-break spaces, which YAML would read as part of a key. After a key's colon, such a
/// space becomes a plain one. In an indentation it is refused, since its width is not known.
std::string with_plain_spaces(std::string text) {
  if (std::string before; RE2::PartialMatch(text, RE2(R"(\A((?:.*\n)*?) *\xC2\xA0)", RE2::Latin1), &before)) {
    throw Invalid(1 + static_cast<int>(std::ranges::count(before, '\n')),
                  "this line is indented with a no-break space; use plain spaces");
  }
  RE2::GlobalReplace(&text, RE2(R"((?m)^([\w -]*):\xC2\xA0)", RE2::Latin1), "\\1: ");
  return text;
}

Node build(std::string_view text) {
  std::istringstream stream{std::string(text)};
  Builder builder(text);
  YAML::Parser parser(stream);
  // A stray comma makes the parser report empty documents without end.
  for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
    if (documents > 100) throw Invalid(0, "not valid YAML or JSON: there is a stray comma or bracket");
  }
  return builder.take();
}

/// yaml-cpp keeps all that is between brackets, at hundreds of bytes for each comma, before it reports any of it. So
/// a text with very many is first read up to a cut, where the limits act unless the commas are inside texts.
void check_in_stages(std::string_view text) {
  constexpr std::size_t marks_in_stage = max_nodes * 3 / 2;
  constexpr int longest_key = 1100;
  std::size_t marks = 0;
  for (std::size_t cut = 0; cut < text.size(); ++cut) {
    const char c = text[cut];
    if ((c != ',' && c != '[' && c != '{') || ++marks % marks_in_stage != 0) continue;
    try {
      build(text.substr(0, cut));
    } catch (const OverLimit&) {
      throw;
    } catch (const YAML::ParserException& error) {
      if (error.mark.pos + longest_key < static_cast<int>(cut)) throw;
    } catch (const Invalid&) {
      continue;  // The cut may be its cause.
    }
  }
}

/// No job file holds a longer text, even in UTF-16.
void check_length(const std::string& text) {
  if (text.size() > 2 * mib) throw Invalid(0, "one of its texts is over the limit of 2 MiB");
}

}  // namespace

Node parse_yaml(std::string text) {
  text = normalize_text(std::move(text));
  if (contains(text, "\\u") && Json::accept(text)) text = with_yaml_escapes(text);
  if (contains(text, "\xC2\xA0")) text = with_plain_spaces(std::move(text));
  try {
    check_in_stages(text);
    return build(text);
  } catch (const YAML::ParserException& error) {
    throw Invalid(error.mark.line + 1, explain(error, text));
  }
}

Node node_from_json(const Json& json) {
  Node node;
  if (json.is_structured()) {
    node.kind = json.is_object() ? Node::Kind::map : Node::Kind::list;
    if (json.size() > max_nodes) throw Invalid(0, "the job is over the limit of 100,000 values");
    node.children.reserve(json.size());
    for (const auto& item : json.items()) {
      node.children.push_back(node_from_json(item.value()));
      if (!json.is_object()) continue;
      check_length(item.key());
      node.children.back().key = item.key();
    }
  } else if (!json.is_null()) {
    node.kind = Node::Kind::scalar;
    node.text = json.is_string() ? json.get<std::string>() : json.dump();
    node.quoted = json.is_string();
    check_length(node.text);
  }
  return node;
}

}  // namespace trainctl::jobfile
