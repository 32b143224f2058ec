// What a run showed of a job's settings, which outranks what the job's text suggests.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "settings/survey.hpp"

namespace trainctl::settings {

/// Fills in the observation's batch size and accumulation, from the best of what it has.
void settle_values(Observation& seen, const KnobTable& table);

/// Whether the loader's batches follow from a setting of this value: the same, or a process's or a step's share of it.
bool explains_loader(const Observation& seen, std::int64_t batch_size);

/// The observed process as a program of its own, if its arguments are known.
std::optional<Program> program_of(const Observation& seen, const SurveyInputs& inputs);

/// Whether this is the program that was observed, by its name.
bool is_observed_as(const Program& program, const Observation& seen);

/// Gives the survey a knob inside the process for each setting that its text misses or has wrong. The job says where
/// the `pinned` settings are, or that they must not be touched.
void add_observed_knobs(const Observation& seen, const std::set<Setting>& pinned, Survey& survey);

}  // namespace trainctl::settings
