#pragma once

#include <string>

namespace trainctl::os {

struct Account {
  std::string name;
  std::string home;
};

/// This user's account; empty if the system knows none.
Account own_account();

/// HOME, or else the account's home folder; empty if there is neither.
std::string home_folder();

}  // namespace trainctl::os
