// Takes secrets out of text that leaves the machine. What is masked becomes `***`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trainctl::logs {

/// Masks the values of flags and keys that are named like secrets (`--token X`, `api_key=X`, `"password": "X"`), the
/// credentials in URLs and headers, private keys, and tokens of well-known shapes.
std::string mask_secrets(std::string_view text);

/// Whether a variable of an environment may hold a secret, by its name or by a value that looks drawn at random.
bool is_secret_variable(std::string_view name, std::string_view value);

struct Assignment {
  std::string name;
  std::string value;
};

/// As `mask_secrets` above, and adds to `found` the secrets that had a name or were a URL's password.
std::string mask_secrets(std::string_view text, std::vector<Assignment>& found);

/// Masks the value of each variable that a shell command assigns, and adds them to `found`.
std::string mask_assignments(std::string_view command, std::vector<Assignment>& found);

/// Masks what `env`, `export` and `print(os.environ)` print.
std::string mask_environment_dumps(std::string_view text);

/// Masks these variables' values. A common value, such as `1` or `true`, is masked only after its variable's name.
std::string mask_values(std::string_view text, std::vector<Assignment> variables);

/// The secrets that a variable may hold: its value, or the password and the random parts of a URL.
std::vector<Assignment> secrets_in_variable(const std::string& name, const std::string& value);

/// Adds to `secrets` the parts of each that `text` shows, where a program has cut a secret short, wrapped it or printed
/// one of its lines.
void add_parts_shown(std::string_view text, std::vector<Assignment>& secrets);

/// Masks the words that trainctl's own `…` has cut through, since what is left of a secret cannot be known as one.
std::string mask_cut_words(std::string_view text);

}  // namespace trainctl::logs
