#include "os/account.hpp"

#include <pwd.h>
#include <unistd.h>

#include <vector>

#include "os/file.hpp"
#include "os/subprocess.hpp"
#include "os/variables.hpp"

namespace trainctl::os {
namespace {

[[maybe_unused]] Account account_in(const std::string& table, const std::string& uid) {
  for (auto line : pieces(table, "\n")) {
    // NAME:PASSWORD:UID:GID:COMMENT:HOME:SHELL
    std::vector<std::string> fields;
    for (auto colon = line.find(':'); colon != std::string_view::npos; colon = line.find(':')) {
      fields.emplace_back(line.substr(0, colon));
      line.remove_prefix(colon + 1);
    }
    if (fields.size() == 6 && fields[2] == uid) return {fields[0], fields[5]};
  }
  return {};
}

}  // namespace

Account own_account() {
#ifdef __linux__
  const auto uid = std::to_string(::geteuid());
  if (auto local = account_in(try_read_file("/etc/passwd").value_or(""), uid); !local.name.empty()) return local;
  return account_in(run_program({.arguments = {"getent", "passwd", uid}, .limit = std::chrono::seconds(10)}).output,
                    uid);
#else
  const passwd* user = ::getpwuid(::geteuid());
  return user == nullptr ? Account{} : Account{user->pw_name, user->pw_dir};
#endif
}

std::string home_folder() {
  const auto home = variable("HOME");
  return home.starts_with('/') ? home : own_account().home;
}

}  // namespace trainctl::os
