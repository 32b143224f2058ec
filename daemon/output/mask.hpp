// Takes secrets out of text that leaves the machine. What is masked becomes `***`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trainctl::output {

/// Masks the values of flags and keys that are named like secrets (`--token X`, `api_key=X`, `"password": "X"`), the
/// credentials in URLs and headers, private keys, and tokens of well-known shapes.
std::string mask_secrets(std::string_view text);

/// Whether a flag, key or variable is named like a secret: `HF_TOKEN` is, `pad_token` and `max_tokens` are not.
bool is_secret_name(std::string_view name);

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

}  // namespace trainctl::output
