// Prints the median milliseconds of one look at a queue of 10,000 jobs, from their records to the placements.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "base/text.hpp"
#include "scheduler/queue.hpp"

int main() {
  using namespace trainctl;
  constexpr std::size_t count = 10'000;
  scheduler::Host host{.inventory = {"nvidia"}, .memory = 512 * gib, .cpus = 64};
  for (int i = 0; i < 8; ++i) {
    host.inventory.gpus.push_back(
        {.id = strf("GPU-{}", i), .index = i, .total = 80 * gib, .foreign = i % 3 * 10 * gib});
  }
  std::mt19937 random(1);
  std::vector<Job> jobs(count);
  std::vector<Spec> specs(count);
  for (std::size_t i = 0; i < count; ++i) {
    jobs[i] = {.id = static_cast<JobId>(i + 1), .need = {.count = i % 7 == 0 ? 2 : 1}};
    if (i % 5 == 0) jobs[i].need.visible["CUDA_VISIBLE_DEVICES"] = strf("{},{}", random() % 4, 4 + (random() % 4));
    specs[i].priority = static_cast<std::int64_t>(random() % 5);
    if (i % 3 != 0) specs[i].gpu_memory = static_cast<Bytes>(4 + (random() % 60)) * gib;
  }

  std::vector<double> times;
  for (int round = 0; round < 51; ++round) {
    const auto began = std::chrono::steady_clock::now();
    std::vector<scheduler::Member> members;
    members.reserve(count);
    for (std::size_t i = 0; i < count; ++i) members.push_back({&jobs[i], &specs[i]});
    if (scheduler::Pass(std::move(members), host, {}).starts().empty()) return 1;
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count());
  }
  std::ranges::sort(times);
  std::printf("%f\n", times[times.size() / 2]);
}
