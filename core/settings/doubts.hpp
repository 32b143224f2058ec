// Which of a script's variables have a value that its text does not settle, as the script is read from start to end.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace trainctl::settings {

class Doubts {
 public:
  /// A part of a script that may not run, may run again, or whose assignments do not outlast it.
  enum class Block : std::uint8_t { after_and, after_or, branch, loop, group, subshell, function };

  /// What a part of a script may have changed.
  struct Changes {
    std::set<std::string> variables;
    bool any_variable = false;
  };

  Doubts() = default;
  /// `in_loops` is what an earlier reading found the script's loops to change, and so may hold from their second round.
  explicit Doubts(Changes in_loops) : known_of_loops_(std::move(in_loops)) {}

  [[nodiscard]] bool is_settled(const std::string& variable) const;
  [[nodiscard]] const Changes& changes() const { return doubted_; }
  [[nodiscard]] const Changes& changes_in_loops() const { return in_loops_; }

  /// The variable has just got a value that the text gives.
  void settle(const std::string& variable);
  /// The variable has, or may have, got a value that the text does not give.
  void doubt(const std::string& variable);
  /// Doubts every variable, as after `source`, `eval` and their like.
  void doubt_all();

  void open(Block block);
  /// Ends the innermost block if it is of this kind, and returns whether it was.
  bool close(Block block);
  /// Ends the blocks that `&&` and `||` began.
  void close_list();

 private:
  struct Open {
    Block block;
    std::set<std::string> settled;
  };

  [[nodiscard]] bool is_in(Block block) const;

  std::vector<Open> open_;
  std::set<std::string> settled_;
  Changes doubted_;
  Changes in_functions_;  ///< A function may be called at any later point.
  Changes in_loops_;
  Changes known_of_loops_;
};

}  // namespace trainctl::settings
