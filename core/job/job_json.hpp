// Jobs as JSON. The field names are a contract with other programs (docs/commands.md) and with stored databases:
// add fields, never rename one. Readers take a missing field as its default.
#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "job/job.hpp"

namespace trainctl {

/// What clients see.
Json job_to_json(const Job& job);
Job job_from_json(const Json& json);

/// The same and the supervisor's own bookkeeping, as text for the store.
std::string encode_job(const Job& job);
Job decode_job(std::string_view text);
std::string encode_settings(const Settings& settings);
Settings decode_settings(std::string_view text);

Json diagnosis_to_json(const Diagnosis& diagnosis);

Json submitter_to_json(const Submitter& submitter);
Submitter submitter_from_json(const Json& json);

}  // namespace trainctl
