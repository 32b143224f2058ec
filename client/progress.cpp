#include "client/progress.hpp"

#include <mutex>

#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "job/job_json.hpp"

namespace trainctl::client {
namespace {

void add_to_job(Json& json, Time now) {
  if (!json.contains("attempts") || json["attempts"].empty()) return;
  const auto job = job_from_json(json);
  if (const auto found = read_progress(job, now)) logs::add_to_json(json, job, *found);
}

}  // namespace

std::optional<Progress> read_progress(const Job& job, Time now) {
  static std::mutex mutex;
  static logs::Reader reader;
  const std::scoped_lock lock(mutex);
  return reader.read(job, now);
}

void add_progress(Json& jobs) {
  const auto now = current_time();
  if (!jobs.contains("jobs")) {
    add_to_job(jobs, now);
    return;
  }
  for (auto& job : jobs["jobs"]) add_to_job(job, now);
}

}  // namespace trainctl::client
