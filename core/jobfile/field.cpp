#include "jobfile/field.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/text.hpp"

namespace trainctl::jobfile {
namespace {

constexpr std::int64_t largest_integer = 1'000'000'000;
/// Every value below a key gets a copy of its path.
constexpr std::size_t longest_path = 100;

/// Without the blanks around it, no-break spaces included.
std::string tidy(std::string_view text) { return std::string(trim(replace_all(text, "\xC2\xA0", " "))); }

std::string suggestion(const std::string& key, const std::vector<std::string>& here,
                       const std::vector<std::string>& elsewhere) {
  for (const auto& path : elsewhere) {
    if (path == key || path.ends_with("." + key)) {
      const auto dot = path.find('.');
      return strf("did you mean `{}`? It goes under `{}:`", path, path.substr(0, dot));
    }
  }
  if (const auto near = nearest(key, here)) return strf("did you mean `{}`?", *near);
  if (const auto near = nearest(key, elsewhere)) return strf("did you mean `{}`?", *near);
  return "the keys here are " + join(here, ", ");
}

void check_not_repeated(std::map<std::string, int>& seen, const std::string& key, const std::string& path, int line) {
  const auto [first, fresh] = seen.emplace(key, line);
  if (fresh) return;
  throw Invalid(line,
                strf("the key `{}` is repeated{}", path, line > 0 ? strf(" (first on line {})", first->second) : ""));
}

}  // namespace

std::string normalize_key(std::string_view key) {
  return replace_all(replace_all(lower(tidy(key)), "-", "_"), " ", "_");
}

std::string plain_number(std::string_view text) {
  auto written = tidy(text);
  if (written.size() > 40 || written.find_first_not_of("0123456789_.eE+-") != std::string::npos ||
      written.find_first_of("_.eE+") == std::string::npos)
    return written;
  const auto digits = replace_all(written, "_", "");
  char* end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  return digits.empty() || *end != '\0' ? written : strf("{}", value);
}

std::optional<bool> parse_boolean(std::string_view text) {
  const auto word = lower(tidy(text));
  if (word == "true" || word == "yes" || word == "y" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "n" || word == "off" || word == "0") return false;
  return std::nullopt;
}

bool Field::is_unset() const {
  const auto word = lower(tidy(node_->text));
  return is(Node::Kind::null) || (is(Node::Kind::scalar) && (word.empty() || word == "none" || word == "null"));
}

void Field::fail(const std::string& problem) const {
  throw Invalid(line(), path_.empty() ? "the document " + problem : strf("`{}` {}", path_, problem));
}

void Field::expected(std::string_view what) const {
  std::string found = tidy(node_->text).empty() ? "empty" : strf("`{}`", shorten(node_->text, 60));
  if (is(Node::Kind::list)) found = "a list";
  if (is(Node::Kind::map)) found = "a map";
  fail(strf("must be {}, not {}", what, found));
}

std::string Field::raw_text() const {
  if (is(Node::Kind::list) || is(Node::Kind::map)) expected("text (in quotes, if it holds `: `, `{` or `[`)");
  if (node_->text.find('\0') != std::string::npos) fail("cannot hold a NUL character");
  return node_->text;
}

std::string Field::tidied() const { return tidy(text()); }

std::string Field::text() const {
  auto text = raw_text();
  if (tidy(text).empty()) fail("cannot be empty");
  return text;
}

std::int64_t Field::integer(std::int64_t least) const {
  const auto value = parse_integer(plain_number(node_->text));
  if (!value || *value < least) expected(strf("a whole number of at least {}", least));
  if (*value > largest_integer) expected(strf("at most {}", largest_integer));
  return *value;
}

bool Field::boolean() const {
  const auto value = parse_boolean(node_->text);
  if (!value) expected("true or false");
  return *value;
}

Bytes Field::size(Bytes least) const {
  const auto value = parse_size(plain_number(node_->text));
  if (!value) expected("a size such as 512MiB or 8G");
  if (*value < least) expected(strf("at least {} (a number without a unit is bytes)", format_size(least)));
  return *value;
}

Millis Field::duration() const {
  const auto value = parse_duration(plain_number(node_->text));
  if (!value) expected("a duration such as 45s, 30m or 1h30m");
  return *value;
}

Millis Field::period() const {
  if (duration() == Millis(0)) fail("must be more than 0; to do without it, leave it out");
  return duration();
}

std::size_t Field::one_of(const std::vector<std::string>& words) const {
  const auto word = normalize_key(node_->text);
  const auto found = std::ranges::find(words, word, normalize_key);
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  const auto near = nearest(word, words);
  expected(strf("one of {}{}", join(words, ", "), near ? strf(" (did you mean `{}`?)", *near) : ""));
}

std::string Field::path_to(const std::string& key) const {
  return shorten(path_.empty() ? key : strf("{}.{}", path_, key), longest_path);
}

std::vector<Field> Field::elements() const {
  if (!is(Node::Kind::list)) return {*this};
  std::vector<Field> fields;
  fields.reserve(node_->children.size());
  for (const auto& child : node_->children) fields.emplace_back(child, strf("{}[{}]", path_, fields.size()));
  return fields;
}

std::vector<Field> Field::entries() const {
  if (!is(Node::Kind::map) && !is_unset()) expected("a map of `key: value` lines");
  std::vector<Field> fields;
  std::map<std::string, int> seen;
  for (const auto& child : node_->children) {
    check_not_repeated(seen, child.key, path_to(child.key), child.line);
    fields.emplace_back(child, path_to(child.key));
  }
  return fields;
}

void Field::read(const std::vector<Key>& keys, const std::vector<std::string>& elsewhere) const {
  std::map<std::string, int> seen;
  for (const auto& entry : entries()) {
    const auto name = normalize_key(entry.key());
    const auto key = std::ranges::find(keys, name, &Key::name);
    if (key == keys.end()) {
      std::vector<std::string> here;
      here.reserve(keys.size());
      for (const auto& known : keys) here.emplace_back(known.name);
      throw Invalid(entry.line(),
                    strf("unknown key `{}`; {}", shorten(path_to(entry.key()), 80), suggestion(name, here, elsewhere)));
    }
    check_not_repeated(seen, name, path_to(name), entry.line());
    key->read(Field(*entry.node_, path_to(name)));
  }
}

}  // namespace trainctl::jobfile
