#include "settings/python_source.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "settings/assignments.hpp"
#include "settings/calls.hpp"

namespace trainctl::settings {
namespace {

constexpr std::size_t longest_call = 4096;
constexpr std::size_t most_calls = 2000;

void add_argument(std::string_view text, Arguments& arguments) {
  const auto equals = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789 \t\r\n");
  if (equals != std::string_view::npos && text[equals] == '=') {
    arguments.named.emplace(trim(text.substr(0, equals)), trim(text.substr(equals + 1)));
  } else if (!trim(text).empty()) {
    arguments.positional.emplace_back(trim(text));
  }
}

/// `text` starts just inside the call's bracket.
Arguments arguments_at(std::string_view text) {
  Arguments arguments;
  std::string argument;
  for (std::size_t at = 0, end = 0; (end = end_of_code(text, at, "#,)]}")) < text.size(); at = end + 1) {
    argument += text.substr(at, end - at);
    if (text[end] == '#') {
      end = std::min(text.find('\n', end), text.size()) - 1;
      continue;
    }
    add_argument(std::exchange(argument, ""), arguments);
    if (text[end] != ',') break;
  }
  return arguments;
}

}  // namespace

std::size_t end_of_string(std::string_view text, std::size_t at) {
  const auto quote = text.substr(at, text.substr(at, 3) == std::string(3, text[at]) ? 3 : 1);
  for (at += quote.size(); at < text.size(); ++at) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '\n' && quote.size() == 1) return at;
    if (text[at] == '\\') ++at;
  }
  return text.size();
}

std::size_t end_of_code(std::string_view text, std::size_t at, std::string_view stops) {
  for (int depth = 0; at < text.size();) {
    const char c = text[at];
    if (depth <= 0 && contains(stops, {&c, 1})) break;
    if (contains("([{", {&c, 1})) ++depth;
    if (contains(")]}", {&c, 1})) --depth;
    if (c == '"' || c == '\'') {
      at = end_of_string(text, at);
    } else {
      at = c == '#' ? text.find('\n', at) : at + (c == '\\' ? 2 : 1);
    }
  }
  return std::min(at, text.size());
}

std::optional<std::int64_t> product_of(std::string_view expression) {
  std::int64_t product = 1;
  for (const auto& factor : split(expression, '*')) {
    const auto number = parse_integer(trim(factor));
    if (!number || __builtin_mul_overflow(product, *number, &product)) return std::nullopt;
  }
  return product;
}

std::string unquoted(std::string_view text) {
  const bool is_string =
      text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && end_of_string(text, 0) == text.size();
  return std::string(is_string ? text.substr(1, text.size() - 2) : text);
}

std::string Arguments::get(const std::string& name, std::size_t place) const {
  if (const auto found = named.find(name); found != named.end()) return found->second;
  return place < positional.size() ? positional[place] : "";
}

std::vector<Arguments> calls_of(std::string_view source, std::string_view name) {
  std::vector<Arguments> calls;
  const auto opening = strf("{}(", name);
  auto at = source.find(opening);
  for (std::size_t seen = 0; at != std::string_view::npos && seen < most_calls;
       ++seen, at = source.find(opening, at + 1)) {
    const auto line_start = source.rfind('\n', at) + 1;
    if (contains(source.substr(line_start, at - line_start), "#")) continue;
    calls.push_back(arguments_at(source.substr(at + opening.size(), longest_call)));
  }
  return calls;
}

std::vector<DeclaredFlag> declared_flags(std::string_view source) {
  std::vector<DeclaredFlag> flags;
  for (const auto& call : calls_of(source, "add_argument")) {
    DeclaredFlag flag{.fallback = unquoted(call.get("default"))};
    for (const auto& argument : call.positional) {
      if (auto spelling = unquoted(argument); spelling.starts_with('-')) flag.spellings.push_back(std::move(spelling));
    }
    if (!flag.spellings.empty()) flags.push_back(std::move(flag));
  }
  return flags;
}

std::optional<std::string> own_default(std::string_view source, const std::string& name) {
  std::optional<std::string> of_field;
  std::size_t seen = 0;
  for (auto at = source.find(name); at != std::string_view::npos && ++seen < most_calls;
       at = source.find(name, at + 1)) {
    const auto line_start = source.rfind('\n', at) + 1;
    const auto before = source.substr(line_start, at - line_start);
    const auto rest = source.substr(at + name.size(), longest_call);
    const auto after = trim(rest.substr(0, rest.find_first_of("#\n")));
    if (contains(before, "#") ||
        (!before.empty() && (is_in_name(before.back()) || contains("-\"'", before.substr(before.size() - 1)))))
      continue;
    if (const auto equals = after.find('=');
        after.starts_with(':') && trim(before).empty() && equals != std::string_view::npos) {
      const auto call = rest.substr(0, rest.find('\n')).find("field(");
      const auto value = unquoted(call == std::string_view::npos ? trim(after.substr(equals + 1))
                                                                 : arguments_at(rest.substr(call + 6)).get("default"));
      of_field = of_field.value_or(value) == value ? value : "";
    } else if (after.starts_with('=') && !after.starts_with("==")) {
      // `Accelerator(steps=args.steps)` only passes the flag's value on.
      const auto value = trim(after.substr(1, after.find_first_of(",)") - 1));
      if (before.ends_with('.') || !value.ends_with(name)) return "";
    }
  }
  if (of_field) return of_field;
  for (const auto& flag : declared_flags(source)) {
    const auto spells_name = [&](const std::string& spelling) {
      return replace_all(spelling, "-", "_") == "__" + name;
    };
    if (std::ranges::any_of(flag.spellings, spells_name) && !flag.fallback.empty() && flag.fallback != "None")
      return flag.fallback;
  }
  return std::nullopt;
}

std::optional<std::string> hard_coded_batch(std::string_view source) {
  std::optional<std::string> size;
  for (const auto& call : calls_of(source, "DataLoader")) {
    if (!size || call.get("shuffle", 2) == "True") size = call.get("batch_size", 1);
    if (call.get("shuffle", 2) == "True") break;
  }
  if (const auto fits = calls_of(source, ".fit"); !size && !fits.empty() && contains(source, "keras")) {
    size = fits[0].get("batch_size", 2);
  }
  if (!size) return std::nullopt;
  auto value = *size;
  for (const auto& assignment : locate_python_assignments(source)) {
    if (assignment.path[0] == *size) value = assignment.value;
  }
  return parse_integer(value) > 0 ? value : "";
}

}  // namespace trainctl::settings
