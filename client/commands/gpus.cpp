#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/connection.hpp"
#include "client/line.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {
namespace {

/// trainctl's own jobs first, also those that have taken no memory yet.
std::string holders_of(const Json& gpu) {
  std::vector<std::string> holders;
  for (const auto& job : gpu.at("jobs")) {
    Bytes held = 0;
    for (const auto& process : gpu.at("processes")) {
      if (process.at("job") == job && process.at("memory").is_number()) held += process.at("memory").get<Bytes>();
    }
    holders.push_back(strf("job {}{}", job.get<JobId>(), held > 0 ? strf(" ({})", format_size(held)) : ""));
  }
  for (const auto& process : gpu.at("processes")) {
    const auto& jobs = gpu.at("jobs");
    if (std::find(jobs.begin(), jobs.end(), process.at("job")) != jobs.end()) continue;
    std::vector facts{text_at(process, "user"), strf("pid {}", process.at("pid").get<int>())};
    if (process.at("memory").is_number()) facts.push_back(format_size(process.at("memory")));
    std::erase(facts, "");
    auto name = process.at("job").is_null() ? text_at(process, "name") : strf("job {}", process.at("job").get<JobId>());
    holders.push_back(strf("{} ({})", name.empty() ? "a process" : name, join(facts, ", ")));
  }
  return holders.empty() ? "-" : join(holders, ", ");
}

}  // namespace

int gpus(const Options& options) {
  Connection daemon;
  daemon.send("gpu.list", Json::object());
  const auto result = daemon.receive(std::nullopt).value_or(Json());
  const auto problem = text_at(result, "problem");
  if (!problem.empty()) remark("warning: " + problem);
  std::vector<std::vector<std::string>> rows{{"GPU", "NAME", "TOTAL", "USED", "PROMISED", "HEALTH", "HELD BY"}};
  std::string notes;
  for (const auto& gpu : result.at("gpus")) {
    const int index = gpu.at("index");
    const auto health = text_at(gpu, "health");
    rows.push_back({std::to_string(index), text_at(gpu, "name"), format_size(gpu.at("memory_total")),
                    format_size(gpu.at("memory_used")),
                    gpu.at("jobs").empty() ? "-" : format_size(gpu.at("memory_promised")), health, holders_of(gpu)});
    if (health != "ok") notes += strf("GPU {} is {}: {}.\n", index, health, printable(text_at(gpu, "problem")));
    if (health != "lost" && gpu.at("allowed") == false)
      notes += strf("GPU {} is not among the `gpus` of settings.yaml.\n", index);
  }
  const auto* none = "No GPU was found. Jobs keep the device variables that they were submitted with.\n";
  print_result(options.json, result, result.at("gpus").empty() ? none : table(rows) + notes);
  return exit_status::done;
}

}  // namespace trainctl::client
