#include "rpc/gpu_view.hpp"

#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace trainctl::rpc {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json card_view(const os::Gpu& gpu, supervisor::Supervisor& supervisor) {
  Json jobs = Json::array();
  Bytes promised = 0;
  std::map<std::string, JobId> owners;
  for (const auto& [id, entry] : supervisor.jobs().unfinished()) {
    if (entry.job.state != State::running) continue;
    const auto& attempt = entry.job.attempts.back();
    owners[attempt.token] = id;
    if (std::ranges::count(attempt.settings.gpus, gpu.id) == 0) continue;
    jobs.push_back(id);
    promised += entry.spec.gpu_memory.value_or(gpu.total);
  }
  Json processes = Json::array();
  for (const auto& process : gpu.processes) {
    processes.push_back({{"pid", process.pid},
                         {"name", or_null(process.name)},
                         {"user", or_null(process.user)},
                         {"memory", process.memory ? Json(*process.memory) : Json()},
                         {"job", owners.contains(process.token) ? Json(owners[process.token]) : Json()}});
  }
  std::string health = gpu.fault.empty() ? "ok" : (gpu.lost ? "lost" : "faulty");
  auto problem = gpu.fault;
  if (const auto rest = supervisor.gpus().rest_of(gpu.id); rest && problem.empty()) {
    health = "resting";
    problem = strf("for another {}, since {}", format_duration(rest->until - current_time()), rest->why);
  }
  return {{"index", gpu.index},
          {"uuid", gpu.id},
          {"name", gpu.model},
          {"memory_total", gpu.total},
          {"memory_used", gpu.used},
          {"memory_free", std::max<Bytes>(gpu.total - gpu.used, 0)},
          {"memory_promised", promised},
          {"unified", gpu.unified},
          {"health", health},
          {"problem", or_null(problem)},
          {"jobs", std::move(jobs)},
          {"processes", std::move(processes)}};
}

}  // namespace

Json gpu_view(supervisor::Supervisor& supervisor) {
  const auto& report = supervisor.gpus().report();
  const auto host = supervisor.dispatcher().host();
  const auto allowed = scheduler::cards_in_sight({}, host);
  Json gpus = Json::array();
  for (const auto& gpu : report.gpus) {
    const bool is_allowed = gpus.size() < scheduler::most_cards && scheduler::has(allowed, gpus.size());
    gpus.push_back(card_view(gpu, supervisor));
    gpus.back()["allowed"] = is_allowed;
  }
  return {{"vendor", or_null(report.vendor)},
          {"driver", or_null(report.driver)},
          {"problem", or_null(report.problem)},
          {"gpus", std::move(gpus)}};
}

}  // namespace trainctl::rpc
