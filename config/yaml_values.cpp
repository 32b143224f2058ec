#include "config/yaml_values.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include "model/text.hpp"

namespace trainctl::config {
namespace {

constexpr std::size_t max_depth = 32;
constexpr std::size_t max_values = 20'000;
constexpr std::size_t longest_value = 1024;

class Locator : public YAML::EventHandler {
 public:
  explicit Locator(std::string_view source) : source_(source) {}

  std::vector<LocatedValue> take() { return std::move(found_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    // An absent value is marked with the place of the next token.
    const auto at = static_cast<std::size_t>(mark.pos);
    const auto word = word_at(at);
    add("", {at, word == "~" || lower(word) == "null" ? word.size() : 0});
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    const auto kept = value.substr(0, longest_value);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = kept.substr(0, 200);
    add(kept, span_of(static_cast<std::size_t>(mark.pos), value));
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto at = static_cast<std::size_t>(mark.pos);
    add(anchors_[anchor], {at, word_at(at).size()});
  }
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value style) override {
    open(false, style);
  }
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value style) override {
    open(true, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    bool is_map = false;
    bool in_braces = false;
    std::optional<std::string> key;
    Span key_at;
    std::vector<std::string> elements;
  };

  [[nodiscard]] std::string_view word_at(std::size_t at) const {
    const auto rest = source_.substr(std::min(at, source_.size()), longest_value);
    return rest.substr(0, rest.find_first_of(" \t\r\n,]}"));
  }

  /// The mark is on the anchor or tag, if the value has one.
  [[nodiscard]] Span span_of(std::size_t at, const std::string& value) const {
    while (word_at(at).starts_with('&') || word_at(at).starts_with('!')) {
      at = std::min(source_.find_first_not_of(" \t", at + word_at(at).size()), source_.size());
    }
    const auto rest = source_.substr(std::min(at, source_.size()));
    for (const auto& written : {strf("\"{}\"", value), strf("'{}'", value), value}) {
      if (rest.starts_with(written)) return {at, written.size()};
    }
    return {at, 0};
  }

  void open(bool is_map, YAML::EmitterStyle::value style) {
    if (open_.size() >= max_depth) throw std::length_error("too deep");
    open_.push_back({is_map, style == YAML::EmitterStyle::Flow});
  }

  void close() {
    const auto elements = std::move(open_.back().elements);
    open_.pop_back();
    if (!elements.empty()) {
      add(strf("[{}]", join(elements, ",").substr(0, longest_value)), {});
    } else if (!open_.empty() && open_.back().is_map) {
      auto& key = open_.back().key;
      key = key ? std::nullopt : std::optional<std::string>("");
    }
  }

  void add(std::string value, Span at) {
    if (open_.empty()) return;
    if (++count_ > max_values) throw std::length_error("too many values");
    Open& parent = open_.back();
    if (!parent.is_map) {
      parent.elements.push_back(std::move(value));
    } else if (!parent.key) {
      parent.key_at = {at.offset + (at.length > value.size() ? 1 : 0), value.size()};
      parent.key = value.substr(0, 100);
    } else {
      LocatedValue located{.value = std::move(value), .at = at, .in_braces = parent.in_braces};
      for (const auto& level : open_) {
        if (!level.key) continue;
        located.path.push_back(*level.key);
        located.keys.push_back(level.key_at);
      }
      found_.push_back(std::move(located));
      parent.key.reset();
    }
  }

  std::string_view source_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, std::string> anchors_;
  std::vector<LocatedValue> found_;
  std::size_t count_ = 0;
};

}  // namespace

std::vector<LocatedValue> locate_yaml_values(const std::string& text) {
  // This is data, and yaml-cpp would hold all of it as tokens before it reported the first value.
  const auto marks = std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; });
  if (static_cast<std::size_t>(marks) > 5 * max_values) return {};
  std::istringstream stream(text);
  Locator locator(text);
  try {
    YAML::Parser(stream).HandleNextDocument(locator);
  } catch (const std::exception&) {
    return {};
  }
  return locator.take();
}

}  // namespace trainctl::config
