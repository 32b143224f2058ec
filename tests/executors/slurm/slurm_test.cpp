#include <algorithm>

#include "diagnose/diagnose.hpp"
#include "executors/slurm/answers.hpp"
#include "executors/slurm/batch.hpp"
#include "support/test.hpp"

namespace trainctl::executors::slurm {
namespace {

Traces ended(Exit exit, std::string output = "", std::string nodes = "n1") {
  return {.started = Time(),
          .nodes = std::move(nodes),
          .record = Outcome{.exit = std::move(exit)},
          .output = std::move(output)};
}

Cause cause_of(const Traces& traces, const std::string& state) {
  const auto outcome = conclude(traces, {.state = state}, {.exit = {.by = EndedBy::lost}}, "/state");
  return diagnose::diagnose("", outcome.exit).cause;
}

}  // namespace

TEST_CASE("Slurm's verdict gives the cause, with an exit record or without") {
  for (const auto& traces : {ended({.signal = SIGKILL, .oom_kills = 0}), ended({.code = 0, .by = EndedBy::lost}),
                             Traces{.started = Time()}}) {
    CHECK_FALSE(speaks_for_itself(traces));
    CHECK(cause_of(traces, "OUT_OF_MEMORY") == Cause::host_oom);
    CHECK(cause_of(traces, "NODE_FAIL") == Cause::lost);
    CHECK(cause_of(traces, "PREEMPTED") == Cause::lost);
    CHECK(cause_of(traces, "TIMEOUT") == Cause::timeout);
    CHECK(cause_of(traces, "CANCELLED") == Cause::killed);
  }
  CHECK(cause_of(ended({.code = 0}), "OUT_OF_MEMORY") == Cause::none);
  CHECK(cause_of(ended({.signal = SIGTERM, .by = EndedBy::cancel}), "CANCELLED") == Cause::cancelled);
}

TEST_CASE("a job that Slurm has forgotten is judged by the notices that it left") {
  const Exit stopped{.signal = SIGTERM, .by = EndedBy::lost};
  CHECK(cause_of(ended(stopped, "*** JOB 4 ON n1 CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT ***"), "") ==
        Cause::timeout);
  CHECK(cause_of(ended({.code = 1}, "error: Detected 1 oom_kill event in StepId=4.batch."), "") == Cause::host_oom);
  CHECK(cause_of(ended({.code = 0}, "*** JOB 4 ON n1 CANCELLED AT 03:04:05 DUE TO PREEMPTION ***"), "") == Cause::lost);
  CHECK(cause_of(ended(stopped), "") == Cause::lost);
  CHECK(cause_of({}, "") == Cause::lost);
}

TEST_CASE("the first node's counters do not rule out another node's memory") {
  CHECK(cause_of(ended({.code = 137, .oom_kills = 0}), "FAILED") == Cause::killed);
  CHECK(cause_of(ended({.code = 137, .oom_kills = 0}, "", "n[1-2]"), "FAILED") == Cause::host_oom);
}

TEST_CASE("a cancellation that killed srun waits for the other nodes") {
  CHECK_FALSE(speaks_for_itself(ended({.signal = SIGKILL, .by = EndedBy::cancel}, "", "n[1-2]")));
  CHECK(speaks_for_itself(ended({.code = 0, .by = EndedBy::cancel}, "", "n[1-2]")));
  CHECK(speaks_for_itself(ended({.signal = SIGKILL, .by = EndedBy::cancel})));
}

TEST_CASE("Slurm's answers are read past what a site adds") {
  CHECK(read_job_id("Welcome to the cluster\n812;alpha\n") == 812);
  CHECK_FALSE(read_job_id("81"));
  const auto jobs = read_queue(
      "CLUSTER: alpha\n7|PENDING||ReqNodeNotAvail, UnavailableNodes:n1|/a|b/batch\n8_[1-4]|PENDING||None|x\n");
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].reason == "ReqNodeNotAvail, UnavailableNodes:n1");
  CHECK(jobs[0].script == "/a|b/batch");
  for (const char* state : {"COMPLETING", "SUSPENDED", "STAGE_OUT", "A_LATER_WORD", ""}) CHECK_FALSE(is_final(state));
  CHECK(may_pass("sbatch: error: QOSMaxSubmitJobPerUserLimit"));
  CHECK_FALSE(may_pass("sbatch: error: Batch job submission failed: Invalid account or account/partition combination"));
}

TEST_CASE("faulty nodes are excluded beside the user's own") {
  const auto words = sbatch_command(
      {.spec = {.queue = {.args = {"-x", "a", "--exclude=b", "--exclusive"}}}, .faulty_nodes = {"n[1-2]"}}, "/5%");
  CHECK(std::ranges::count(words, "--exclude=a,b,n[1-2]") == 1);
  CHECK(std::ranges::count(words, "--exclusive") == 1);
  CHECK(std::ranges::count(words, "--output=/5%%/slurm.out") == 1);
}

}  // namespace trainctl::executors::slurm
