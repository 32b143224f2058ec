#include "logs/mask.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_set>

#include <re2/re2.h>

#include "base/text.hpp"
#include "logs/scanner.hpp"

namespace trainctl::logs {
namespace {

constexpr std::string_view mask = "***";
constexpr std::string_view cut_mark = "…";

bool is_quote(char c) { return c == '"' || c == '\''; }
bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

/// In lower case: "--hub.apiKey2" has hub, api and key.
std::vector<std::string> words_in(std::string_view name) {
  static const RE2 next_word("([A-Z]+[a-z]*|[a-z]+)", RE2::Latin1);
  std::vector<std::string> words;
  auto rest = piece(name);
  for (std::string word; RE2::FindAndConsume(&rest, next_word, &word);) words.push_back(lower(word));
  return words;
}

struct SecretPatterns {
  // The name, the quote that closes it, and what leads to the value. The last choice is a list of arguments.
  RE2 named{R"((-{0,2}[A-Za-z_][\w.-]*)(\\?["']\]?)?([ \t]*(?:=>|[=:])[ \t]*|[ \t]+(?:\\\n[ \t]*)?|, ?))", RE2::Latin1};
  RE2 assignment{R"(([A-Za-z_]\w*)\+?=)", RE2::Latin1};
  RE2 command_position{
      R"((?:^["']?|[;&|({\n]|\b(?:env|export|sudo|then|do|time|declare)(?: +-\S+)*\s|\s-l?c +["'])[\s\\]*$)",
      RE2::Latin1};
  RE2 harmless{R"((?i:none|null|true|false)|\$\{?[A-Z_]+\}?|\*+|)", RE2::Latin1};
  RE2 common{R"((?i:none|null|true|false|auto)|[\d.,-]{0,5}|.{0,3})", RE2::Latin1};
  RE2 dumped_line{R"((?m)^((?:\++ )?(?:export |declare -x )?[A-Z_][A-Z0-9_]+=)[^\r\n]+)", RE2::Latin1};
  RE2 dumped_map{R"((\benviron\(\{|['"](?:PATH|HOME|SHELL)['"]: )[^\r\n]+)", RE2::Latin1};
  // In each match, the first group stays and the rest is masked.
  std::array<RE2, 10> shapes{{
      {R"(()-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$))", RE2::Latin1},
      {R"(()(?:[A-Za-z0-9+/=]+\r?\n)+-----END [A-Z ]*PRIVATE KEY-----)", RE2::Latin1},
      {R"(((?i:authorization|cookie)\\?["']?[ \t]*[:=][ \t]*\\?["']?)[^\s"'][^\r\n"']*)", RE2::Latin1},
      {R"((\b(?i:bearer)[ \t]+)[\w.~+/=-]{6,})", RE2::Latin1},
      {R"((hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|webhook\.office\.com/|api\.telegram\.org/bot)[^\s"']+)",
       RE2::Latin1},
      {R"(((?:^|\s)(?:-u|--user)[ =]["']?[\w.@-]+:)[^\s"']+)", RE2::Latin1},
      {R"((\bsshpass +-p *|\blogin\b[^\n;&|]* -p +|\bmysql\w* [^\n;&|]*-p|\bwandb +login +(?:--\S+ +)*)[^\s;&|-]\S*)",
       RE2::Latin1},
      {R"((^|[^A-Za-z0-9])(?:hf_[A-Za-z0-9]{16,}|gh[pousr]_\w{16,}|github_pat_\w{20,}|glpat-[\w-]{16,}|sk-[\w-]{16,})"
       R"(|[sr]k_(?:live|test)_\w{10,}|xox[a-z]-[\w-]{10,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,})"
       R"(|pypi-[\w-]{40,}|npm_[A-Za-z0-9]{30,}|dapi[0-9a-f]{32}|wandb_v1_\w{20,}|nvapi-[\w-]{20,}|(?:gsk|r8)_\w{30,}))",
       RE2::Latin1},
      {R"((\b(?i:api key|access key|token|secret|password)(?: provided| is)?:? +["']?)(?:[A-Za-z]{0,12}\d[\w-]{19,}))",
       RE2::Latin1},
      {R"((\b)eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)", RE2::Latin1},
  }};
  RE2 url_credentials{R"((://)(?:[^\s/:@"']*:[^\s"']*?[^\s/"']*|[^\s/"']+)@)", RE2::Latin1};
  RE2 before_cut{R"([!#-&(-~]+(\xE2\x80\xA6))", RE2::Latin1};
  RE2 after_cut{R"((\xE2\x80\xA6)[!#-&(-~]+)", RE2::Latin1};
  RE2 uuid{R"((?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}))", RE2::Latin1};
  RE2 port_and_path{R"(://[^\s/:@]*:\d+/.*)", RE2::Latin1};
};

const SecretPatterns& secret_patterns() {
  static const SecretPatterns instance;
  return instance;
}

/// Just past the next `quote` from `at` on; the end of the line if there is none.
std::size_t past_quoted(std::string_view text, std::size_t at, char quote) {
  for (; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == quote) return at + 1;
    if (text[at] == '\\' && quote == '"') ++at;
  }
  return std::min(at, text.size());
}

/// Where the value that starts at `at` ends, as a shell would read it. `within` is a quote that is already open.
std::size_t end_of_value(std::string_view text, std::size_t at, char within, std::string_view stops) {
  const auto start = at;
  bool after_quote = within != 0;
  if (within != 0) at = past_quoted(text, at, within);
  while (at < text.size() && !is_space(text[at]) && stops.find(text[at]) == npos) {
    if (after_quote && std::string_view(",)]}").find(text[at]) != npos) break;
    after_quote = is_quote(text[at]);
    if (after_quote && at > start && (at + 1 == text.size() || is_space(text[at + 1]))) break;
    at = after_quote ? past_quoted(text, at + 1, text[at]) : at + (text[at] == '\\' ? 2 : 1);
  }
  at = std::min(at, text.size());
  if (within != 0 && at > start && text[at - 1] == within) return at - 1;
  while (at > start && std::string_view(",;)").find(text[at - 1]) != npos) --at;
  return at;
}

std::string_view unquoted(std::string_view value) {
  return value.size() >= 2 && is_quote(value[0]) && value.back() == value[0] ? value.substr(1, value.size() - 2)
                                                                             : value;
}

bool looks_random(std::string_view value) {
  const bool mixes_cases =
      std::min(std::ranges::count_if(value, is_upper), std::ranges::count_if(value, is_lower)) > std::ssize(value) / 4;
  return value.size() >= 16 && (std::ranges::count_if(value, is_digit) >= 3 || mixes_cases) && value.find('.') == npos;
}

bool is_path_or_url(std::string_view value) {
  return value.starts_with("~/") || value.starts_with("./") || value.find("://") != npos ||
         (value.starts_with('/') && value.find_first_of("+=") == npos);
}

/// Whether a word before `key` makes it the name of a field, as in SORT_KEY.
bool names_a_field(std::string_view word) {
  return is_among(
      word, {"sort", "primary", "cache", "text", "input", "output", "label", "target", "prompt", "image", "metric"});
}

/// Whether a flag, key or variable is named like a secret: `HF_TOKEN` is, `pad_token` and `max_tokens` are not.
bool is_secret_name(std::string_view name) {
  const auto words = words_in(name);
  if (words.empty()) return false;
  const auto& last = words.back();
  const std::string_view before = words.size() > 1 ? std::string_view(words[words.size() - 2]) : "";
  if (last.ends_with("token")) {
    return !is_among(before, {"pad",     "eos",         "bos",         "unk",   "sep",   "cls",  "mask",
                              "start",   "end",         "stop",        "per",   "next",  "last", "first",
                              "special", "placeholder", "initializer", "image", "class", "ms",   "s"});
  }
  if (last == "key") {
    // A name in capitals is a variable's, and variables are named after any vendor: GEMINI_KEY.
    if (std::ranges::none_of(name, is_lower)) return !names_a_field(before);
    return name == "--key" ||
           is_among(before, {"api",    "access",  "secret", "private",    "auth",   "license",      "wandb",
                             "app",    "account", "client", "encryption", "master", "subscription", "signing",
                             "openai", "hf",      "comet",  "aws",        "kaggle", "service"});
  }
  if (last == "pass" && name.ends_with("_PASS"))
    return !is_among(before, {"first", "second", "single", "forward", "backward"});
  if (last == "pass") return name == "--pass" || is_among(before, {"db", "user", "smtp", "proxy", "ftp", "admin"});
  if (last == "pwd") return name != "PWD";
  if (last == "sig" || last == "signature") return name == "sig" || name.ends_with("Signature");
  if (is_among(last, {"auth", "credential", "credentials", "creds", "pat", "dsn", "webhook"})) return true;
  if (is_among(last, {"file", "path", "dir", "name", "env", "stdin", "error"})) return false;
  return (before == "webhook" && last == "url") || std::ranges::any_of(words, [](const std::string& word) {
           return word.ends_with("password") || word.ends_with("passwd") || word.ends_with("secret") ||
                  is_among(word, {"passphrase", "apikey", "accesskey", "secretkey"});
         });
}

/// For the value of `--gemini-key`, which `--caption-key text` is not.
bool may_be_key(std::string_view name, std::string_view value) {
  return looks_random(value) ||
         (value.size() >= 12 && std::ranges::any_of(value, is_digit) && value.find_first_of("./") == npos &&
          std::ranges::none_of(words_in(name), names_a_field));
}

bool has_random_part(std::string_view value) {
  for (const auto* start = value.begin(); start != value.end(); start = std::find_if(start, value.end(), is_alnum)) {
    const auto* end = std::find_if_not(start, value.end(), is_alnum);
    if (looks_random({start, end})) return true;
    start = end;
  }
  return RE2::FullMatch(piece(value), secret_patterns().uuid);
}

std::string mask_named(std::string_view text, std::vector<Assignment>& found) {
  constexpr std::size_t longest_key = 256;
  std::string result;
  std::size_t copied = 0;
  std::array<re2::StringPiece, 4> groups;
  for (std::size_t at = 0;
       secret_patterns().named.Match(piece(text), at, text.size(), RE2::UNANCHORED, groups.data(), 4);) {
    const std::string_view name(groups[1].data(), groups[1].size());
    const std::string_view link(groups[3].data(), groups[3].size());
    const auto start = static_cast<std::size_t>(name.data() - text.data());
    at = start + groups[0].size();
    const bool is_pair = link.find_first_of("=:") != npos;
    if (!is_pair && (name[0] != '-' || text.substr(at).starts_with("--") || (link[0] == ',' && groups[2].empty())))
      continue;
    const bool is_secret = is_secret_name(name);
    if (!is_secret && !name.ends_with("key") && !name.ends_with("Key") && !name.ends_with("KEY")) continue;
    const char within = groups[2].empty() && start > 0 && is_quote(text[start - 1]) ? text[start - 1] : '\0';
    const bool in_url = start > 0 && (text[start - 1] == '?' || text[start - 1] == '&');
    const auto end_in = [&](std::string_view part) { return end_of_value(part, at, within, in_url ? "&\"'" : ""); };
    // Only the value's beginning is judged, since a value that stays is searched again for names.
    if (!is_secret && !may_be_key(name, unquoted(text.substr(at, end_in(text.substr(0, at + longest_key)) - at))))
      continue;
    const auto end = end_in(text);
    const auto value = unquoted(text.substr(at, end - at));
    if (RE2::FullMatch(piece(value), secret_patterns().harmless)) continue;
    found.push_back({std::string(name), std::string(value)});
    const auto value_at = static_cast<std::size_t>(value.data() - text.data());
    result.append(text.substr(copied, value_at - copied)).append(mask);
    copied = value_at + value.size();
    at = end;
  }
  return result.append(text.substr(copied));
}

std::string mask_url_credentials(std::string_view text, std::vector<Assignment>& passwords) {
  std::string result;
  std::size_t copied = 0;
  re2::StringPiece found;
  for (std::size_t at = 0;
       secret_patterns().url_credentials.Match(piece(text), at, text.size(), RE2::UNANCHORED, &found, 1);) {
    const auto start = static_cast<std::size_t>(found.data() - text.data());
    at = start + found.size();
    if (RE2::FullMatch(found, secret_patterns().port_and_path)) continue;
    const auto user = text.substr(start + 3, found.size() - 4);
    if (const auto colon = user.find(':'); colon != npos)
      passwords.push_back({"password", std::string(user.substr(colon + 1))});
    result.append(text.substr(copied, start + 3 - copied)).append(mask);
    copied = at - 1;
  }
  return result.append(text.substr(copied));
}

void mask_each(std::string& text, std::string_view lead, std::string_view value, bool whole_words) {
  const auto wanted = std::string(lead).append(value);
  std::string result;
  std::size_t copied = 0;
  for (auto at = text.find(wanted); at != npos; at = text.find(wanted, std::max(at + 1, copied))) {
    const auto end = at + wanted.size();
    if (whole_words && ((at > 0 && is_alnum(text[at - 1])) || (end < text.size() && is_alnum(text[end])))) continue;
    result.append(text, copied, at + lead.size() - copied).append(mask);
    copied = end;
  }
  if (copied > 0) text = result.append(text, copied);
}

}  // namespace

bool is_secret_variable(std::string_view name, std::string_view value) {
  if (is_secret_name(name)) return true;
  if (is_path_or_url(value)) return false;
  const auto words = words_in(name);
  const bool hints_at_secret = std::ranges::any_of(words, [](const std::string& word) {
    return word.ends_with("key") || word.ends_with("token") ||
           is_among(word, {"keys", "tokens", "pass", "pw", "salt", "cookie"});
  });
  if (hints_at_secret && value.size() >= 8 && !std::ranges::all_of(value, is_digit) &&
      std::ranges::none_of(words, names_a_field))
    return true;
  return has_random_part(value);
}

std::vector<Assignment> secrets_in_variable(const std::string& name, const std::string& value) {
  std::vector<Assignment> secrets;
  if (is_secret_variable(name, value)) {
    secrets.push_back({name, value});
    // As the value stands in the address of a request.
    secrets.push_back({name, replace_all(replace_all(replace_all(value, "+", "%2B"), "/", "%2F"), "=", "%3D")});
  }
  if (value.find("://") == npos) return secrets;
  mask_secrets(value, secrets);
  for (const auto& part : split(value, '/')) {
    if (part.find('.') == npos && has_random_part(part)) secrets.push_back({name, part});
  }
  return secrets;
}

std::string mask_secrets(std::string_view text) {
  std::vector<Assignment> found;
  return mask_secrets(text, found);
}

std::string mask_secrets(std::string_view text, std::vector<Assignment>& found) {
  auto result = mask_url_credentials(text, found);
  for (const auto& shape : secret_patterns().shapes) {
    std::array<re2::StringPiece, 2> groups;
    for (std::size_t at = 0; shape.Match(result, at, result.size(), RE2::UNANCHORED, groups.data(), 2);) {
      at = static_cast<std::size_t>(groups[0].data() - result.data()) + groups[0].size();
      // The last word of `Bearer X`.
      const auto secret = std::string_view(groups[0].data(), groups[0].size()).substr(groups[1].size());
      const auto last = unquoted(secret.substr(secret.find('\n') != npos ? 0 : secret.rfind(' ') + 1));
      if (!RE2::FullMatch(piece(last), secret_patterns().harmless)) found.push_back({"secret", std::string(last)});
    }
    RE2::GlobalReplace(&result, shape, "\\1***");
  }
  return mask_named(result, found);
}

std::string mask_assignments(std::string_view command, std::vector<Assignment>& found) {
  constexpr std::size_t context = 200;
  std::string result;
  std::size_t copied = 0;
  std::array<re2::StringPiece, 2> groups;
  for (std::size_t at = 0;
       secret_patterns().assignment.Match(piece(command), at, command.size(), RE2::UNANCHORED, groups.data(), 2);) {
    const std::string_view name(groups[1].data(), groups[1].size());
    const auto start = static_cast<std::size_t>(name.data() - command.data());
    at = start + groups[0].size();
    const char before = start > 0 ? command[start - 1] : ' ';
    if (!is_space(before) && std::string_view("\"';&|({,=").find(before) == npos) continue;
    const char within = is_quote(before) ? before : '\0';
    // `lr=0.1` after a program's name is an argument, as Hydra takes them.
    const auto lead = command.substr(copied, start - copied).substr(start - copied - std::min(start - copied, context));
    const auto opens_command = [](std::string_view text) {
      return RE2::PartialMatch(piece(text), secret_patterns().command_position);
    };
    if (std::ranges::any_of(name, is_lower) && !opens_command(lead) &&
        !(within != 0 && opens_command(lead.substr(0, lead.size() - 1)))) {
      continue;
    }
    // In `sh -c 'A=1 prog'` the quote holds a script, not one value.
    const bool is_script = within != 0 && lead.size() >= 3 && lead.substr(lead.size() - 3).starts_with("c ");
    auto end = end_of_value(command, at, is_script ? '\0' : within, ";&|");
    if (command.substr(at).starts_with("$("))
      end = std::max(end, std::min(command.find(')', at), command.size() - 1) + 1);
    if (end == at) continue;
    found.push_back({std::string(name), std::string(unquoted(command.substr(at, end - at)))});
    result.append(command.substr(copied, at - copied)).append(mask);
    copied = at = end;
  }
  return result.append(command.substr(copied));
}

std::string mask_environment_dumps(std::string_view text) {
  std::string result(text);
  RE2::GlobalReplace(&result, secret_patterns().dumped_line, "\\1***");
  RE2::GlobalReplace(&result, secret_patterns().dumped_map, "\\1***");
  return result;
}

std::string mask_values(std::string_view text, std::vector<Assignment> variables) {
  constexpr std::size_t distinctive_length = 8;
  // The longest first, since one value may be part of another.
  const auto rank = [](const Assignment& variable) {
    return std::tuple(variable.value.size(), std::string_view(variable.value), std::string_view(variable.name));
  };
  std::ranges::sort(variables, std::greater(), rank);
  variables.erase(std::ranges::unique(variables, {}, rank).begin(), variables.end());
  std::string result(text);
  for (const auto& [name, value] : variables) {
    if (value.empty()) continue;
    if (RE2::FullMatch(value, secret_patterns().common) && (value.size() < 4 || !is_secret_name(name))) {
      for (const char* link : {"=", ": ", " = ", "': '", "\": \""}) mask_each(result, name + link, value, true);
    } else {
      mask_each(result, "", value, value.size() < distinctive_length);
    }
  }
  return result;
}

void add_parts_shown(std::string_view text, std::vector<Assignment>& secrets) {
  constexpr std::size_t telling_length = 10;
  for (const auto& [name, secret] : std::vector(secrets)) {
    // The parts of a path or a URL are those of harmless paths and addresses too.
    if (is_path_or_url(secret)) continue;
    std::unordered_set<std::string_view> windows;
    for (std::size_t at = 0; at + telling_length <= secret.size(); ++at)
      windows.insert(std::string_view(secret).substr(at, telling_length));
    for (std::size_t start = 0; !windows.empty() && start + telling_length <= text.size(); ++start) {
      auto end = start;
      while (windows.contains(text.substr(end, telling_length))) ++end;
      if (end > start) secrets.push_back({name, std::string(text.substr(start, end - start + telling_length - 1))});
      start = end;
    }
    // A secret of several words may be cut after its first few characters.
    for (auto cut = text.find(cut_mark); cut != npos; cut = text.find(cut_mark, cut + 1)) {
      for (auto length = std::min({cut, secret.size(), telling_length}); length >= 4; --length) {
        if (secret.starts_with(text.substr(cut - length, length))) secrets.push_back({name, secret.substr(0, length)});
      }
    }
  }
}

std::string mask_cut_words(std::string_view text) {
  std::string result(text);
  RE2::GlobalReplace(&result, secret_patterns().before_cut, "***\\1");
  RE2::GlobalReplace(&result, secret_patterns().after_cut, "\\1***");
  return result;
}

}  // namespace trainctl::logs
