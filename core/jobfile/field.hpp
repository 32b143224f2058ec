#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/units.hpp"
#include "jobfile/yaml.hpp"

namespace trainctl::jobfile {

/// A node and its dotted path. Each reader returns a value of its kind, or throws Invalid saying what was expected.
class Field {
 public:
  struct Key {
    std::string_view name;
    std::function<void(const Field&)> read;
  };

  explicit Field(const Node& node, std::string path = "") : node_(&node), path_(std::move(path)) {}

  [[nodiscard]] int line() const { return node_->line; }
  [[nodiscard]] const std::string& key() const { return node_->key; }
  [[nodiscard]] bool is(Node::Kind kind) const { return node_->kind == kind; }
  [[nodiscard]] bool is_quoted() const { return node_->quoted; }
  /// Left empty, or written as null or none.
  [[nodiscard]] bool is_unset() const;

  [[noreturn]] void fail(const std::string& problem) const;

  /// As written, even if empty.
  [[nodiscard]] std::string raw_text() const;
  [[nodiscard]] std::string text() const;
  /// For a name or a list of words: with plain spaces for no-break ones, and no blanks around it.
  [[nodiscard]] std::string tidied() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] Bytes size(Bytes least) const;
  [[nodiscard]] Millis duration() const;
  /// A duration of more than 0.
  [[nodiscard]] Millis period() const;

  /// The index of the value in `choices`.
  [[nodiscard]] std::size_t one_of(const std::vector<std::string>& words) const;
  template <typename Enum>
  [[nodiscard]] Enum choice() const {
    return static_cast<Enum>(one_of(all_names<Enum>()));
  }

  /// A list's elements; a lone value counts as a list of one.
  [[nodiscard]] std::vector<Field> elements() const;
  /// A map's values, whose keys are the user's own and keep their spelling.
  [[nodiscard]] std::vector<Field> entries() const;
  /// Hands each of a map's values to its key's reader. `elsewhere` are dotted paths to suggest for an unknown key.
  void read(const std::vector<Key>& keys, const std::vector<std::string>& elsewhere = {}) const;

 private:
  [[noreturn]] void expected(std::string_view what) const;
  [[nodiscard]] std::string path_to(const std::string& key) const;

  const Node* node_;
  std::string path_;
};

/// `Batch-Size` is `batch_size`.
std::string normalize_key(std::string_view key);

/// `+1_000`, `1000.0` and `1E+03` are `1000`. Other text only loses the blanks around it.
std::string plain_number(std::string_view text);

/// yes, no, true, false, on, off, 1, 0.
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace trainctl::jobfile
