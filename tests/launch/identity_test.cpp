// Users' databases hold these fingerprints. A test here that fails means that an upgrade would orphan their lessons:
// mend the code, and never the numbers.
#include "launch/identity.hpp"

#include <nlohmann/json.hpp>

#include "jobfile/job_file.hpp"
#include "os/paths.hpp"
#include "os/system.hpp"
#include "settings/job.hpp"

using namespace trainctl;
using namespace std::string_literals;

namespace {

/// `keys` are those of a job file, as JSON. Nothing on this machine is found through its PATH or its HOME.
std::string identity(const std::string& keys, const test::Files& files = {}) {
  auto document = Json::parse(keys);
  document["workdir"] = "/w";
  document["env"].update({{"PATH", "/nowhere"}, {"HOME", "/nowhere"}});
  const test::Surveyed job(jobfile::spec_from_json(document, {}), files);
  return launch::identity_of(job.spec, job.survey);
}

}  // namespace

TEST_CASE("a job has the identity that release 0.1 gave it") {
  CHECK(launch::command_key("python train.py", "/w") == "9162f6e8afedb889");
  CHECK(identity(R"({"command": "python train.py --batch-size 64 --accum 2"})", {{"train.py", "import torch"}}) ==
        "259d7e4b1e5273d8");
  CHECK(identity(R"({"command": ["python", "t.py", "--out", "runs/{name}-{batch_size}"], "name": "n", "env": {"A": "1"},
      "batch_size": {"start": 64, "min": 2}, "grad_accum": 2, "workers": 4, "precision": "bf16", "device": "cpu",
      "knobs": {"workers": "--j", "precision": false}, "expect": ["out"], "hook": "scale", "priority": 3, "after": ["a"],
      "resources": {"memory": "8G", "cpus": 2, "gpus": 2, "gpu_memory": "4G", "nodes": 2}, "timeout": "1h",
      "retry": {"max_attempts": 3, "backoff": "1s", "cpu_fallback": true, "keep_results": true, "stall_timeout": "5m"},
      "checkpoint": {"glob": "out/*.pt", "args": ["--resume", "{checkpoint}"]}, "stop": {"signal": "INT", "grace": "1m"},
      "notify": {"desktop": true}, "executor": "slurm",
      "slurm": {"partition": "p", "time": "1h", "setup": ["module load x"], "args": ["--exclusive"]}})") ==
        "279dc2a2ee46beec");
  CHECK(identity(R"({"notebook": "/w/a.ipynb", "parameters": {"batch_size": 8, "tags": ["a"]}, "kernel": "k",
      "output": "/w/out/", "checkpoint": false, "hook": false, "executor": "slurm", "slurm": {"time": "1h"}})") ==
        "1d6ff34034ea2645");
}

TEST_CASE("a machine has the key that release 0.1 gave it") {
  std::string parts;
  for (const std::string& part : {"A100 40"s, "H100 80"s, "550.54"s, os::os_version()}) parts += os::fingerprint(part);
  CHECK(launch::machine_key({{.model = "H100", .total = 80 * gib - mib}, {.model = "A100", .total = 40 * gib}},
                            "550.54") == os::fingerprint(parts));
}

TEST_CASE("a job's variables and config files count as they did in release 0.1") {
  CHECK(identity(R"({"command": "source venv/bin/activate; python t.py --bs 8 --data $DATA --lr ${LR:-0.1} $MORE",
      "env": {"DATA": "/data"}})") == "8ff9df95d18fad2f");
  CHECK(identity(R"({"command": "python t.py a.yaml b.toml c.json"})",
                 {{"a.yaml",
                   "base: &base {batch_size: &size 8, tags: [a, b]}\nrun:\n  <<: *base\n  rows: *size\nx: *base\n"},
                  {"b.toml", "[run]\nname = 'a'\nnotes = \"\"\"b\"\"\"\nloader = {workers = 2}\n"},
                  {"c.json", R"({"fp16": {"enabled": true}, "lr": 1e-4})"}}) == "ba54b278b1bb0c5c");
}
