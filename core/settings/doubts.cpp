#include "settings/doubts.hpp"

#include <algorithm>

namespace trainctl::settings {

bool Doubts::is_in(Block block) const { return std::ranges::count(open_, block, &Open::block) > 0; }

bool Doubts::is_settled(const std::string& variable) const {
  if (in_functions_.variables.contains(variable)) return false;
  // No file that people source changes who they are, or where.
  const bool is_personal = variable == "HOME" || variable == "USER" || variable == "PWD";
  if (is_personal) return !doubted_.variables.contains(variable);
  if (in_functions_.any_variable || is_in(Block::function)) return false;
  return settled_.contains(variable) || (!doubted_.any_variable && !doubted_.variables.contains(variable));
}

void Doubts::settle(const std::string& variable) {
  doubt(variable);
  settled_.insert(variable);
  if (!open_.empty()) open_.back().settled.insert(variable);
}

void Doubts::doubt(const std::string& variable) {
  settled_.erase(variable);
  doubted_.variables.insert(variable);
  if (is_in(Block::loop)) in_loops_.variables.insert(variable);
  if (is_in(Block::function)) in_functions_.variables.insert(variable);
}

void Doubts::doubt_all() {
  settled_.clear();
  doubted_.any_variable = true;
  in_loops_.any_variable = in_loops_.any_variable || is_in(Block::loop);
  in_functions_.any_variable = in_functions_.any_variable || is_in(Block::function);
}

void Doubts::open(Block block) {
  if (block == Block::loop && !is_in(Block::loop)) {
    for (const auto& variable : known_of_loops_.variables) doubt(variable);
    if (known_of_loops_.any_variable) doubt_all();
  }
  open_.push_back({block});
}

bool Doubts::close(Block block) {
  if (open_.empty() || open_.back().block != block) return false;
  for (const auto& variable : open_.back().settled) settled_.erase(variable);
  open_.pop_back();
  return true;
}

void Doubts::close_list() {
  while (close(Block::after_and) || close(Block::after_or)) {
  }
}

}  // namespace trainctl::settings
