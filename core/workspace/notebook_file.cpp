#include "workspace/notebook_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/file.hpp"

namespace trainctl::workspace {
namespace {

constexpr std::size_t max_depth = 200;
constexpr std::int64_t most_values = 500'000;
constexpr Bytes largest_notebook = 2 * gib;

[[noreturn]] void refuse(const std::string& path, std::string_view problem) {
  throw Error(Fault::bad_file, strf("{}: {}", path, problem));
}

/// Finds the parts of a notebook's JSON that are worth parsing, and holds them to the limits. The JSON library cannot
/// do this, since it holds each string whole, and one output may be hundreds of megabytes.
class Skimmer {
 public:
  struct Part {
    Bytes from = 0;
    Bytes to = 0;
  };

  explicit Skimmer(std::string path) : path_(std::move(path)) {}

  void feed(std::string_view text) {
    for (const char c : text) {
      in_string_ ? take_in_string(c) : take(c);
      has_conflict_ = has_conflict_ || (c == '<' && previous_ == '\n');
      previous_ = c;
      ++at_;
    }
  }

  /// All but the insides of the lists and maps that hold results.
  std::vector<Part> parts() {
    if (results_depth_ == 0) parts_.back().to = at_;
    return parts_;
  }

  [[nodiscard]] bool is_cut_short() const { return !keys_.empty(); }
  [[nodiscard]] bool has_merge_conflict() const { return has_conflict_; }

 private:
  static constexpr std::size_t longest_key = 16;

  void take_in_string(char c) {
    if (!std::exchange(is_escaped_, false)) {
      is_escaped_ = c == '\\';
      in_string_ = c != '"';
    }
    if (in_string_ && last_string_.size() < longest_key) last_string_ += c;
  }

  void take(char c) {
    if (c == '"') {
      in_string_ = true;
      last_string_.clear();
    } else if (c == '[' || c == '{') {
      open();
    } else if ((c == ']' || c == '}') && !keys_.empty()) {
      if (keys_.size() == results_depth_) {
        results_depth_ = 0;
        parts_.push_back({at_});
      }
      keys_.pop_back();
    } else if (c == ',') {
      count_value();
    }
  }

  void open() {
    count_value();
    if (keys_.size() >= max_depth) refuse(path_, strf("values are nested deeper than the limit of {}", max_depth));
    keys_.push_back(std::exchange(last_string_, ""));
    const bool is_outputs = keys_.size() >= 4 && keys_.size() <= 6 && keys_[keys_.size() - 3] == "cells" &&
                            keys_.back() == "outputs" && (keys_.size() == 4 || keys_[1] == "worksheets");
    const bool is_widgets = keys_.size() == 3 && keys_[1] == "metadata" && keys_[2] == "widgets";
    if (results_depth_ > 0 || (!is_outputs && !is_widgets)) return;
    results_depth_ = keys_.size();
    parts_.back().to = at_ + 1;
  }

  void count_value() {
    if (results_depth_ == 0 && ++values_ > most_values)
      refuse(path_, "the notebook is over the limit of 500,000 values, without its outputs");
  }

  std::string path_;
  Bytes at_ = 0;
  char previous_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
  bool has_conflict_ = false;
  std::string last_string_;
  std::vector<std::string> keys_;  ///< For each open list or map, the key that leads to it.
  std::size_t results_depth_ = 0;  ///< Of the list or map that is being passed over, or 0.
  std::int64_t values_ = 0;
  std::vector<Part> parts_{{}};
};

/// Python writes NaN, Infinity and halves of characters, which JSON does not have.
std::string as_strict_json(std::string_view text) {
  const auto is_half = [&](std::size_t at, std::string_view digits) {
    const auto escape = lower(text.substr(std::min(at, text.size()), 4));
    return escape.size() == 4 && escape.starts_with("\\ud") && contains(digits, escape.substr(3));
  };
  std::string strict;
  strict.reserve(text.size());
  bool in_string = false;
  for (std::size_t at = 0; at < text.size();) {
    const auto rest = text.substr(at);
    if (!in_string && (rest.starts_with("NaN") || rest.starts_with("Infinity"))) {
      strict += '0';
      at += rest[0] == 'N' ? 3 : 8;
    } else if (rest[0] != '\\') {
      in_string = in_string != (rest[0] == '"');
      strict += text[at++];
    } else if (const bool is_pair = is_half(at, "89ab") && is_half(at + 6, "cdef");
               is_pair || !is_half(at, "89abcdef")) {
      strict += rest.substr(0, is_pair ? 12 : 2);
      at += is_pair ? 12 : 2;
    } else {
      strict += "\\ufffd";
      at += 6;
    }
  }
  return strict;
}

std::string text_without_results(const std::string& path) {
  const auto start = os::try_read_plain_file(path, 4096);
  if (!start) refuse(path, os::exists(path) ? "the notebook is empty, or cannot be read" : "there is no such notebook");
  // Junk is refused by its first bytes, however large it is.
  const auto first = start->find_first_not_of(std::string_view(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0", 10));
  Skimmer skimmer(path);
  if (first == std::string::npos || (*start)[first] != '{') {
    skimmer.feed(*start);
    return *start;
  }

  const auto file = os::open_file(path, O_RDONLY);
  if (os::file_size(file.get()) > largest_notebook)
    refuse(path, "the notebook is over the limit of 2 GiB; clear its outputs");
  for (std::string block; os::read_some(file.get(), block, mib); block.clear()) skimmer.feed(block);
  if (skimmer.has_merge_conflict()) refuse(path, "the notebook is damaged; resolve the merge conflict in it");
  if (skimmer.is_cut_short())
    refuse(path, "this is not a notebook, or it is damaged (it ends too early); open it in Jupyter, and save it again");
  std::string text;
  for (const auto& [from, to] : skimmer.parts())
    text += os::read_at(file.get(), from, static_cast<std::size_t>(to - from));
  return text;
}

Json parse_without_results(const std::string& path) {
  try {
    return Json::parse(as_strict_json(text_without_results(path)));
  } catch (const std::system_error& error) {
    refuse(path, strf("the notebook cannot be read: {}", error.code().message()));
  } catch (const Json::exception& error) {
    // The error's line and column are left out, since they count in the text without the results.
    const std::string_view what = error.what();
    const auto cause =
        what.substr(what.find(": ") == std::string_view::npos ? what.find("] ") + 2 : what.find(": ") + 2);
    refuse(path, strf("this is not a notebook, or it is damaged ({}); open it in Jupyter, and save it again",
                      cause.substr(0, cause.find("; last read"))));
  }
}

}  // namespace

const Json& member(const Json& value, const char* key) {
  static const Json nothing;
  return value.is_object() && value.contains(key) ? value[key] : nothing;
}

std::optional<std::string> source_of(const Json& cell) {
  const auto& source = member(cell, "source");
  if (!source.is_string() && !source.is_array()) return std::nullopt;
  std::string text;
  for (const auto& line : source) {
    if (!line.is_string()) return std::nullopt;
    text += line.get_ref<const std::string&>();
  }
  return text;
}

Json read_notebook(const std::string& path) {
  auto document = parse_without_results(path);
  const auto& version = member(document, "nbformat");
  if (version.is_number() && version != 4) {
    refuse(path,
           strf("the notebook is in format {}, not 4; `jupyter nbconvert --to notebook` converts it", version.dump()));
  }
  if (version != 4 || !member(document, "cells").is_array())
    refuse(path, "this is not a notebook: it lacks `nbformat` or a list of `cells`");
  if (!member(document, "metadata").is_object()) document["metadata"] = Json::object();
  document["metadata"].erase("widgets");
  if (!member(document, "nbformat_minor").is_number_integer()) document["nbformat_minor"] = 0;
  int number = 0;
  for (auto& cell : document["cells"]) {
    ++number;
    if (!member(cell, "cell_type").is_string() || !source_of(cell))
      refuse(path, strf("cell {} lacks a `cell_type` or a `source`; open it in Jupyter, and save it again", number));
    if (!member(cell, "metadata").is_object()) cell["metadata"] = Json::object();
    if (cell["cell_type"] == "code") cell.update({{"outputs", Json::array()}, {"execution_count", nullptr}});
  }
  return document;
}

}  // namespace trainctl::workspace
