// Takes secrets out of text that leaves the machine. What is masked becomes `***`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trainctl::logs {

/// Masks the values of flags and keys that are named like secrets (`--token X`, `api_key=X`, `"password": "X"`), the
/// credentials in URLs and headers, private keys, and tokens of well-known shapes.
std::string mask_secrets(std::string_view text);

/// Whether a flag, key or variable is named like a secret: `HF_TOKEN` is, `pad_token` and `max_tokens` are not.
bool is_secret_name(std::string_view name);

/// Whether a variable of an environment may hold a secret, by its name or by a value that looks drawn at random.
bool is_secret_variable(std::string_view name, std::string_view value);

struct Assignment {
  std::string name;
  std::string value;
};

/// The same, and adds to `found` the secrets that had a name or were a URL's password.
std::string mask_secrets(std::string_view text, std::vector<Assignment>& found);

/// Masks the value of each variable that a shell command assigns, and adds them to `found`.
std::string mask_assignments(std::string_view command, std::vector<Assignment>& found);

/// Masks what `env`, `export` and `print(os.environ)` print.
std::string mask_environment_dumps(std::string_view text);

/// Masks these variables' values. One that could be anything, such as `1` or `true`, is masked only after its name.
std::string mask_values(std::string_view text, std::vector<Assignment> variables);

/// The secrets that a variable may hold: its value, or the password and the random parts of a URL.
std::vector<Assignment> secrets_in_variable(const std::string& name, const std::string& value);

/// The parts of a secret that `text` shows, where a program has cut it short, wrapped it or printed one of its lines.
std::vector<std::string> parts_shown(std::string_view text, std::string_view secret);

/// Adds those parts of these secrets to them.
void add_parts_shown(std::string_view text, std::vector<Assignment>& secrets);

/// Masks the words that trainctl's own `…` has cut through, since what is left of a secret cannot be known as one.
std::string mask_cut_words(std::string_view text);

}  // namespace trainctl::logs
