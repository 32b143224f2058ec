#include <nlohmann/json.hpp>

#include "client/job_table.hpp"
#include "executors/slurm/slurm.hpp"
#include "jobfile/job_file.hpp"
#include "runtime/event_loop.hpp"
#include "settings/gpu_need.hpp"
#include "settings/job.hpp"

using namespace trainctl;

TEST_CASE("on Slurm, the default device is a GPU only where an option asks for one") {
  runtime::EventLoop loop;
  executors::KeptProgram shim("/bin/sh", "");
  const auto device_with = [&](const char* arguments) {
    return executors::SlurmExecutor(loop, shim, "").default_device({.queue = {.args = split(arguments, ' ')}});
  };
  for (const char* arguments : {"--gres=gpu:a100:2", "--gres tmp:1G,gpu", "-G2", "-G 1", "--gpus=1",
                                "--gpus-per-node a100:1", "--tres-per-task=gres/gpu:1"}) {
    CHECK(device_with(arguments) == "cuda");
  }
  for (const char* arguments :
       {"--exclude=gpu01", "-x gpu01", "--comment=no-gpu", "--gres=gpu:0", "--gpus=0", "--gres=tmp:1G"})
    CHECK(device_with(arguments) == "cpu");
}

TEST_CASE("a script spreads itself over the nodes only if it runs a launcher") {
  const auto spreads = [](const char* script) {
    const test::Surveyed job(Spec{.command = {{"bash run.sh"}, true}, .nodes = 2}, {{"run.sh", script}});
    return settings::spreads_itself(job.survey);
  };
  CHECK(spreads("cd a && srun python t.py"));
  CHECK(spreads("RUN=\"srun --label\"\n$RUN python t.py"));
  CHECK_FALSE(spreads("# Do not use srun here.\necho no srun needed\npython t.py"));
}

TEST_CASE("a notebook cannot have several nodes, even on Slurm") {
  const auto document =
      R"({"notebook": "/w/n.ipynb", "workdir": "/w", "executor": "slurm", "resources": {"nodes": 2}})";
  CHECK_CONTAINS(test::error_of([&] { jobfile::spec_from_json(decode(document), {}); }), "runs on one node");
}

TEST_CASE("a narrow table keeps what Slurm says of a job") {
  for (const State state : {State::queued, State::running}) {
    const std::vector<JobRow> job_rows{
        {.id = 7, .name = "a-rather-long-name", .state = state, .reason = "waiting as Slurm job 48151623 (Resources)"}};
    CHECK_CONTAINS(client::status_table(client::rows_of(job_rows, {}, {}, true), {.width = 60}),
                   "Slurm job 48151623 (Resources)");
  }
}

TEST_CASE("a variable that `slurm.setup` or Slurm itself may set is unknown") {
  const Spec spec{.command = {{"python t.py --bs ${BS:-8}"}, true},
                  .executor = find_executor_kind("slurm"),
                  .queue = {.setup = {". e"}}};
  CHECK(test::Surveyed(spec, {}).knobs().empty());
  CHECK(test::Surveyed("python t.py --workers ${SLURM_CPUS_PER_TASK:-4}").knobs().empty());
}
