#include "jobfile/job_file.hpp"

#include <nlohmann/json.hpp>

#include "jobfile/job_schema.hpp"
#include "jobfile/settings_file.hpp"
#include "support/test.hpp"

using namespace trainctl;
using namespace std::chrono_literals;

namespace {

Spec load(const std::string& text, const std::vector<std::string>& overrides = {}, const Spec& defaults = {}) {
  jobfile::SpecBuilder builder(defaults, "/here", "/home/me");
  builder.apply_file("jobs/resnet.yaml", text);
  for (const auto& assignment : overrides) builder.apply_override(assignment, "--set");
  return builder.finish();
}

std::string problem_with(const std::string& line) {
  return test::error_of([&] { load("command: x\n" + line); });
}

constexpr const char* full = R"(
name: big run
command: [python, train.py, --bs, {batch_size}, ""]
workdir: /data
env: {Mixed-Case: 007, EMPTY: }
batch_size: {start: 256, min: 8}
grad_accum: 2
workers: 0
precision: bf16
device: cuda:1
resources: {memory: 32GiB, cpus: 8, gpus: 2, gpu_memory: 10G}
priority: -3
after: [prepare, 7]
sweep: {workers: [1, 2], lr: 1e-4}
retry: {max_attempts: 5, backoff: 1s, cpu_fallback: false, keep_results: true, stall_timeout: 30m}
knobs: {batch_size: --bs, workers: no}
checkpoint: {glob: out/*.pt, args: "--resume {checkpoint}"}
timeout: 12h
stop: {signal: INT, grace: 5s}
expect: out/{name}{lr}{workers}.pt
hook: false
)";

}  // namespace

TEST_CASE("only the command is required") {
  const auto spec = load("command: python train.py");
  CHECK(spec.name == "resnet");
  CHECK(spec.command == Command{{"python train.py"}, true});
  CHECK(spec.workdir == "/here/jobs/.");
  CHECK(spec.retry == RetryPolicy{20, 2s, CpuFallback::automatic, false});
  CHECK(spec.stop == StopPolicy{SIGTERM, 30s});
}

TEST_CASE("every key is read, and written back the same") {
  const Spec expected{.name = "big run",
                      .command = {{"python", "train.py", "--bs", "{batch_size}", ""}, false},
                      .workdir = "/data",
                      .env = {{"Mixed-Case", "007"}, {"EMPTY", ""}},
                      .values = {{Setting::batch_size, 256},
                                 {Setting::grad_accum, 2},
                                 {Setting::workers, 0},
                                 {Setting::precision, Precision::bf16},
                                 {Setting::device, std::string("cuda:1")}},
                      .min_batch_size = 8,
                      .knobs = {{Setting::batch_size, "--bs"}, {Setting::workers, ""}},
                      .memory = 32 * gib,
                      .cpus = 8,
                      .gpus = 2,
                      .gpu_memory = 10 * gib,
                      .retry = {5, 1s, CpuFallback::never, true, 30min},
                      .timeout = 12h,
                      .stop = {SIGINT, 5s},
                      .expect = {"out/{name}{lr}{workers}.pt"},
                      .checkpoint = {true, {"out/*.pt"}, {"--resume", "{checkpoint}"}},
                      .hook = Hook::off,
                      .priority = -3,
                      .after = {"prepare", "7"},
                      .sweep = {{"workers", {"1", "2"}}, {"lr", {"1e-4"}}}};
  CHECK(load(full) == expected);
  CHECK(jobfile::spec_from_json(jobfile::job_document(expected), {}) == expected);
  const auto plain = load("command: x");
  CHECK(jobfile::spec_from_json(jobfile::job_document(plain), {.retry = expected.retry, .hook = Hook::scale}) == plain);
}

TEST_CASE("keys and values may be spelled as people do") {
  CHECK(load("Command: x\nBatch-Size: \"64\"\nRESOURCES: {Memory: 8 GB}\nretry: {keep-results: yes}\nprecision: "
             "Float16") ==
        load("command: x\nbatch_size: 64\nresources: {memory: 8G}\nretry: {keep_results: true}\nprecision: fp16"));
}

TEST_CASE("a mistake is told with its file, line and cure") {
  CHECK(problem_with("batchsize: 64") == "jobs/resnet.yaml:2: unknown key `batchsize`; did you mean `batch_size`?");
  CHECK_CONTAINS(problem_with("retry:\n  max_atempts: 3"),
                 ":3: unknown key `retry.max_atempts`; did you mean `max_attempts`?");
  CHECK_CONTAINS(problem_with("memory: 8G"), "`resources.memory`");
  CHECK_CONTAINS(problem_with("batch_size: 8\nBatch-Size: 16"),
                 ":3: the key `batch_size` is repeated (first on line 2)");
  CHECK_CONTAINS(problem_with("env:\n  A: 1\n  A: 2"), ":4: the key `env.A` is repeated");
  CHECK_CONTAINS(problem_with("batch_size: 0"), ":2: `batch_size` must be a whole number of at least 1, not `0`");
  CHECK_CONTAINS(problem_with("batch_size: {start: 4, min: 8}"), ":2: `batch_size` needs a `start` of at least");
  CHECK_CONTAINS(problem_with("precision: bf61"), "did you mean `bf16`?");
  CHECK_CONTAINS(problem_with("resources: {memory: 32}"), "without a unit is bytes");
  CHECK_CONTAINS(problem_with("timeout: soon"), "a duration such as");
  CHECK_CONTAINS(problem_with("stop: {signal: GENTLY}"), "a signal such as");
  CHECK_CONTAINS(problem_with("name: 12"), "cannot be a number");
  CHECK_CONTAINS(problem_with("env: {A: '{checkpoint}'}"), "{checkpoint} has no value");
  CHECK_CONTAINS(problem_with("checkpoint: {args: --resume}"), ":2: `checkpoint.args` needs a `checkpoint.glob`");
  CHECK_CONTAINS(problem_with("knobs: {batch_size: 64}"), "the value goes in `batch_size:`");
  CHECK_CONTAINS(problem_with("hook: scael"), "did you mean `scale`?");
  CHECK_CONTAINS(problem_with("env: [A=1]"), "must be a map");
  CHECK_CONTAINS(problem_with("env:\n  A: 1\n  B: '{workers}'"), ":4: {workers} has no value");
  CHECK_CONTAINS(test::error_of([] { load("name: x"); }), "`command` is missing");
  CHECK_CONTAINS(test::error_of([] { load("# nothing\n"); }), "the file is empty");
}

TEST_CASE("a notebook's parameters keep their YAML types, also through the job's document") {
  const auto spec = load(
      "notebook: a.ipynb\nworkdir: /w\noutput: out/{job_id}.ipynb\nkernel: k\n"
      "parameters: {LR: 1e-4, n: 1_000, half: -.5, id: 007, text: '12', on: yes, none: ~, all: [1, a, 2.0], m: {a: 1}}",
      {"parameters.m.b=x", "parameters.quoted='3'", "parameters.plain=3"});
  const auto notebook = spec.notebook.value_or(Notebook{});
  CHECK(notebook.path == "/w/a.ipynb");
  CHECK(notebook.output == "/w/out/{job_id}.ipynb");
  CHECK(jobfile::job_document(spec)["parameters"].dump() ==
        R"({"LR":0.0001,"all":[1,"a",2.0],"half":-0.5,"id":"007","m":{"a":1,"b":"x"},"n":1000,"none":null,"on":true,)"
        R"("plain":3,"quoted":"3","text":"12"})");
  CHECK(jobfile::spec_from_json(decode(encode(jobfile::job_document(spec))), {}) == spec);
}

TEST_CASE("a notebook's keys are checked") {
  const auto problem = [](const std::string& line) {
    return test::error_of([&] { load("notebook: a.ipynb\n" + line); });
  };
  CHECK_CONTAINS(problem("command: x"), ":2: a job has a `command` or a `notebook`, not both");
  CHECK_CONTAINS(problem_with("kernel: k"), ":2: `kernel` is for a notebook");
  CHECK_CONTAINS(problem("parameters: {a-b: 1}"), "is not a variable's name");
  CHECK_CONTAINS(problem("parameters: {a: .inf}"), "must be a finite number");
  CHECK_CONTAINS(problem("parameters: {a: '{workers}'}"), "{workers} has no value");
  CHECK_CONTAINS(problem("sweep: {lr: [1, 2]}"), "as in `lr: {lr}`");
  CHECK_CONTAINS(problem("output: '{attempt}.ipynb'"), "not {attempt}");
  CHECK_CONTAINS(problem("checkpoint: {glob: a, args: b}"), "put {checkpoint} in `parameters`");
}

TEST_CASE("overrides lie over the file, and the file over the defaults") {
  const auto settings =
      jobfile::parse_settings("settings.yaml", "retry: {max_attempts: 3, backoff: 9s}\nmax-parallel: 4");
  CHECK(settings.max_parallel == 4);
  CHECK(settings.log_limit == 2 * gib);
  const auto spec =
      load("command: x\nbatch_size: 64\nretry: {backoff: 1s}\nenv: {A: 1}\ntimeout: 1h\nworkdir: sub",
           {"batch_size.min=8", "env.B.c=[a: b=c]", "stop={grace: 1s}", "timeout=none"}, settings.defaults);
  CHECK(spec.retry.max_attempts == 3);
  CHECK(spec.retry.backoff == 1s);
  CHECK(spec.values.batch_size() == 64);
  CHECK(spec.min_batch_size == 8);
  CHECK(spec.env == Environment{{"A", "1"}, {"B.c", "[a: b=c]"}});
  CHECK(spec.stop.grace == 1s);
  CHECK(spec.workdir == "/here/jobs/./sub");
  CHECK_FALSE(spec.timeout);

  CHECK(load("command: x", {"workdir=sub"}).workdir == "/here/sub");
  CHECK(load("command: x\nworkdir: ~/runs").workdir == "/home/me/runs");
  CHECK(load("command: x", {"command=[a, b]"}).command == Command{{"a", "b"}, false});
  CHECK(load("command: x", {"command=[ -f a ] && [ -f b ]"}).command.shell);
  CHECK_CONTAINS(test::error_of([] { load("command: x", {"retry"}); }), "KEY=VALUE");
  CHECK_CONTAINS(test::error_of([] { jobfile::parse_settings("s.yaml", "\nlog_limt: 1G"); }), "s.yaml:2: unknown key");
}

TEST_CASE("a command is named after its script") {
  const auto name_of_job = [](std::vector<std::string> words) {
    jobfile::SpecBuilder builder({}, "/here", "");
    builder.apply_command(std::move(words));
    return builder.finish().name;
  };
  CHECK(name_of_job({"python", "-u", "src/train.py", "--lr", "1"}) == "train");
  CHECK(name_of_job({"/bin/sleep", "1"}) == "sleep");
  CHECK(name_of_job({"python", "1.py"}) == "job1");
}
