#include "supervisor/slurm_request.hpp"

#include "settings/job.hpp"
#include "supervisor/launching.hpp"

using namespace trainctl;

TEST_CASE("on Slurm, the default device is a GPU only where an option asks for one") {
  const auto device_with = [](const char* arguments) {
    return supervisor::default_device_for({.executor = Where::slurm, .slurm = {.args = split(arguments, ' ')}});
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
    return supervisor::slurm_request({.attempts = {{}}}, job.spec, job.survey).spreads_itself;
  };
  CHECK(spreads("cd a && srun python t.py"));
  CHECK(spreads("RUN=\"srun --label\"\n$RUN python t.py"));
  CHECK_FALSE(spreads("# Do not use srun here.\necho no srun needed\npython t.py"));
}
