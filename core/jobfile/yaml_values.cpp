#include "jobfile/yaml_values.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <stdexcept>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include "base/text.hpp"

namespace trainctl::jobfile {
namespace {

constexpr std::size_t max_value_depth = 32;
constexpr std::size_t max_values = 20'000;
constexpr std::size_t longest_value = 1024;

class Locator : public YAML::EventHandler {
 public:
  explicit Locator(std::string_view source) : source_(source) {}

  std::vector<LocatedValue> take() {
    for (auto& value : found_) {
      const auto aliases = aliases_.find(value.at.offset);
      if (aliases != aliases_.end() && value.at.length > 0 && !value.is_inherited)
        value.aliases = std::move(aliases->second);
    }
    return std::move(found_);
  }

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
    const auto at = span_of(static_cast<std::size_t>(mark.pos), value);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {kept.substr(0, 200), at.offset};
    add(kept, at);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto start = static_cast<std::size_t>(mark.pos);
    const Span at{start, word_at(start).size()};
    const auto& named = anchors_[anchor];
    if (named.offset) aliases_[*named.offset].push_back(at);
    inherit(named.members);
    add(named.value, at);
  }
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value style) override {
    open(false, style);
  }
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(true, style);
    open_.back().anchor = anchor;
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
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t first_value = 0;  ///< The place in `found_` of the first value inside it.
    std::set<std::string> own_keys;
    std::vector<LocatedValue> merged;  ///< What its merge key brings, with paths from this map.
  };

  struct Anchored {
    std::string value;
    std::optional<std::size_t> offset;  ///< Of a plain value.
    std::vector<LocatedValue> members;  ///< Of a map, with paths from it.
  };

  /// The value, with the keys of the open maps in front of its path.
  [[nodiscard]] LocatedValue placed(LocatedValue value) const {
    std::ptrdiff_t place = 0;
    for (const auto& level : open_) {
      if (!level.key) continue;
      value.path.insert(value.path.begin() + place, *level.key);
      value.keys.insert(value.keys.begin() + place++, level.key_at);
    }
    return value;
  }

  /// Counts copies apart from the written values, so that no alias makes a file unreadable.
  bool has_room_for(std::size_t copies) { return (copies_ += copies) <= max_values; }

  /// Takes the members of a map that an alias names, where that alias stands.
  void inherit(const std::vector<LocatedValue>& members) {
    const auto holder = std::find_if(open_.rbegin(), open_.rend(), [](const Open& level) { return level.is_map; });
    if (holder == open_.rend() || !holder->key || !has_room_for(members.size())) return;
    std::set<std::string> merged_keys;
    for (const auto& earlier : holder->merged) merged_keys.insert(earlier.path[0]);
    for (auto member : members) {
      member.is_inherited = true;
      member.merge_key.reset();
      if (holder->key != "<<") {
        found_.push_back(placed(std::move(member)));
      } else if (!merged_keys.contains(member.path[0])) {
        if (member.path.size() == 1) {
          member.merge_key = holder->key_at;
          member.in_braces = holder->in_braces;
        }
        holder->merged.push_back(std::move(member));
      }
    }
  }

  /// For a map that has just been closed: its own keys beat those that its merge key brought.
  void finish_map(const Open& map) {
    const auto depth =
        static_cast<std::size_t>(std::ranges::count_if(open_, [](const Open& level) { return level.key.has_value(); }));
    std::map<std::vector<std::string>, std::size_t> overridden;
    const auto own_end = found_.size();
    for (const auto& member : map.merged) {
      auto value = placed(member);
      if (map.own_keys.contains(member.path[0])) {
        overridden[value.path] = value.at.offset;
      } else {
        found_.push_back(std::move(value));
      }
    }
    for (auto place = map.first_value; !overridden.empty() && place < own_end; ++place) {
      if (const auto base = overridden.find(found_[place].path); base != overridden.end())
        found_[place].overrides = base->second;
    }
    if (map.anchor == YAML::NullAnchor || !has_room_for(found_.size() - map.first_value)) return;
    for (auto member : std::span(found_).subspan(map.first_value)) {
      if (member.path.size() <= depth || member.path.size() > max_value_depth || member.path.back() == "<<") continue;
      member.path.erase(member.path.begin(), member.path.begin() + static_cast<std::ptrdiff_t>(depth));
      member.keys.erase(member.keys.begin(), member.keys.begin() + static_cast<std::ptrdiff_t>(depth));
      anchors_[map.anchor].members.push_back(std::move(member));
    }
  }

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
    if (open_.size() >= max_value_depth) throw std::length_error("too deep");
    open_.push_back({is_map, style == YAML::EmitterStyle::Flow});
    open_.back().first_value = found_.size();
  }

  void close() {
    const auto closed = std::move(open_.back());
    open_.pop_back();
    if (closed.is_map) finish_map(closed);
    if (!closed.elements.empty()) {
      add(strf("[{}]", join(closed.elements, ",").substr(0, longest_value)), {});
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
      parent.own_keys.insert(value.substr(0, 100));
    } else {
      found_.push_back(placed({.value = std::move(value), .at = at, .in_braces = parent.in_braces}));
      parent.key.reset();
    }
  }

  std::string_view source_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  std::map<std::size_t, std::vector<Span>> aliases_;  ///< By the offset of the plain value that they name.
  std::vector<LocatedValue> found_;
  std::size_t count_ = 0;
  std::size_t copies_ = 0;
};

}  // namespace

std::vector<LocatedValue> locate_yaml_values(const std::string& text) {
  // A text with so many marks is data, and yaml-cpp would hold all of it as tokens before it reported the first value.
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

}  // namespace trainctl::jobfile
