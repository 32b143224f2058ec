// Which of the lines that match a rule shows why the job ended.
#pragma once

#include <optional>
#include <vector>

#include "diagnose/matcher.hpp"

namespace trainctl::diagnose {

/// The first line after the job last showed that it was training; 0 if it never showed that.
/// An error before this line did not stop the training.
std::size_t end_of_training(const std::vector<logs::Line>& lines, const std::vector<Match>& matches);

/// Among the matches from line `first` on, the strongest; among equals the first, since later errors tend to be its
/// consequences. Errors that the job must have got past, to fail as it did in the end, are left out.
std::optional<Match> choose_evidence(const std::vector<logs::Line>& lines, const std::vector<Match>& matches,
                                     std::size_t first);

/// One rank's exception before line `end`, after which the others went on for no more than a few steps.
std::optional<Match> find_failed_rank(const std::vector<logs::Line>& lines, const std::vector<Match>& matches,
                                      std::size_t end);

/// For a log in which buffered output may follow the traceback that ended the job: where that traceback begins,
/// if a traceback is near enough to the end.
std::optional<std::size_t> start_of_last_traceback(const std::vector<logs::Line>& lines);

}  // namespace trainctl::diagnose
