#include "os/account.hpp"

#include <pwd.h>
#include <unistd.h>

#include "os/variables.hpp"

namespace trainctl::os {

Account own_account() {
  const passwd* user = ::getpwuid(::geteuid());
  return user == nullptr ? Account{} : Account{user->pw_name, user->pw_dir};
}

std::string home_folder() {
  const auto home = variable("HOME");
  return home.starts_with('/') ? home : own_account().home;
}

}  // namespace trainctl::os
