#include "settings/code_places.hpp"
#include "settings/job.hpp"

using namespace trainctl;

namespace {

const settings::Values retried{
    {"batch_size", "16"}, {"first_batch_size", "64"}, {"precision", "fp32"}, {"first_precision", "bf16"},
    {"device", "cpu"},    {"first_device", "cuda"},   {"name", "N"}};

std::string filled_script(const std::string& script, const Environment& env = {}) {
  const auto filled = settings::fill_command({.command = {{script}, true}, .env = env}, {}, retried).command.words[0];
  return replace_all(
      replace_all(replace_all(filled, "${TRAINCTL_FIRST_BATCH_SIZE}", "64"), "${TRAINCTL_BATCH_SIZE}", "16"), "\"", "");
}

/// The refusal of a sweep with this value for {x}.
std::string refusal(Command command, const std::string& value = "$(touch x)", const Environment& env = {}) {
  return test::error_of([&] {
    settings::check_values_stay_text({.command = std::move(command), .env = env, .sweep = {{"x", {"plain", value}}}});
  });
}

constexpr const char* none = "(nothing was thrown)";

}  // namespace

TEST_CASE("a setting keeps its first value inside a path or a name") {
  for (const std::string words : {"--out runs/bs@",
                                  "--out runs/@",
                                  "--out=runs/@/best",
                                  "--out @",
                                  "--output_dir=@",
                                  "--run-name @",
                                  "--name bs=@",
                                  "--tag a,bs@",
                                  "model-@.pt",
                                  "@.log",
                                  "logger.name=@",
                                  "logger.name=bs=@",
                                  "hydra.run.dir=runs/bs=@",
                                  "s3://bucket/@",
                                  R"({"out":"runs/b@"})",
                                  "--to runs/{name}_@",
                                  "--save @",
                                  "--to ./@",
                                  "--to ~/@",
                                  "--to r/lr=1,bs=@",
                                  "--ckpt a+b_@.pt"}) {
    INFO(words);
    const auto command = split(replace_all("t " + words, "@", "{batch_size}"), ' ');
    CHECK(join(settings::fill_command({.command = {command}}, {}, retried).command.words, " ") ==
          replace_all(replace_all("t " + words, "@", "64"), "{name}", "N"));
    CHECK_FALSE(contains(filled_script(join(command, " ")), "16"));
  }
  for (const std::string script :
       {"t > @", "t 2>&1 | tee log@.txt", "mkdir @", "t --name \"batch of @\"", "t --out \"$D\"/@", "OUT=runs/@; t",
        "t --out $(echo runs/@)", "t --to \"r/$(date +%F)/@\""}) {
    CHECK(filled_script(replace_all(script, "@", "{batch_size}")) ==
          replace_all(replace_all(script, "@", "64"), "\"", ""));
  }
  CHECK(settings::fill_text("{batch_size}", retried, "WANDB_NAME:") == "64");
  CHECK(settings::fill_text("runs/{device}-{precision}", retried) == "runs/cuda-bf16");
}

TEST_CASE("anywhere else it has the attempt's value") {
  for (const std::string script :
       {"t --bs @", "t @", "t --bs=@", "t -b@", "t data.batch_size=@", "t -o loader.batch_size=@", "t --opts a=1,bs=@",
        "t --steps $((N/@))", "BS=@ t", "t --out runs --log-every @", "t --out \"$(pick --bs @)\"",
        "python -c 'f(n//@, @-1)'", "t --set '{bs: @}'", "t --exp '{bs: @ }'", "t --batch_per_file @",
        "t --shape @x3x224", "t --opts out=a/b,bs=@", "sed s/64/@/g a.yaml", "cat <<END\nbatch_size: @\nEND"}) {
    CHECK(replace_all(filled_script(replace_all(script, "@", "{batch_size}")), "'", "") ==
          replace_all(replace_all(replace_all(script, "@", "16"), "\"", ""), "'", ""));
  }
  CHECK(settings::fill_text("{precision}-mixed --{precision} torch.{precision} {device}:0 --device-name {device}",
                            retried) == "fp32-mixed --fp32 torch.fp32 cpu:0 --device-name cpu");
}

TEST_CASE("a variable that holds a setting gives its first value to a path too") {
  CHECK(filled_script("BS={batch_size}; t --bs $BS --out runs/bs$BS --log ${BS}.txt") ==
        "BS=16; t --bs $BS --out runs/bs64 --log 64.txt");
  CHECK(filled_script("t --bs $B --out r/$B/$TRAINCTL_BATCH_SIZE", {{"B", "{batch_size}"}}) ==
        "t --bs $B --out r/64/64");
}

TEST_CASE("a placeholder that stands only in a path is no knob") {
  const auto knobs_of = [](const char* script) {
    return test::Surveyed(Spec{.command = {{script}, true}, .values = {{Setting::batch_size, 64}}}, {});
  };
  CHECK(knobs_of("python t.py --bs 64 --out r/{batch_size}").knobs() == "batch_size=64/flag");
  CHECK_CONTAINS(knobs_of("python t.py --out r/{batch_size}").why_no_batch(), "keeps its first value");
}

TEST_CASE("a backslash keeps a placeholder's text") {
  CHECK(settings::fill_text(R"(\{name} \\{name} \{other} \{batch_size}{name})", retried) ==
        R"({name} \{name} \{other} {batch_size}N)");
  CHECK(settings::fill_script(R"(a \{name} "\{name}" '\{name}' '{{name}}')", retried) ==
        R"(a \{name} "{name}" '{name}' '{{name}}')");
  for (const std::string text : {"{name}", R"(\{name} {job_id})", "{{name}} ${name}"})
    CHECK(settings::fill_text(jobfile::escape_placeholders(text), {}) == text);
}

TEST_CASE("a value that a second shell would read as code is refused") {
  for (const char* script : {"bash -c \"t {x}\"",
                             "cd a && timeout 1h /bin/sh -ec 't \"{x}\"' | tee log",
                             "eval t {x}",
                             "ssh host t --label {x}",
                             "sudo -u me ssh host 't {x}'",
                             "docker run image bash -o pipefail -c \"t '{x}'\"",
                             "echo \"t {x}\" | cat | bash",
                             "bash <<END\nt {x}\nEND",
                             "ssh host <<'END'\nt {x}\nEND",
                             "bash <<< \"t {x}\"",
                             "a=$(bash -c \"t {x}\")",
                             "eval \"$(echo t {x})\"",
                             "CMD=\"t {x}\"; eval \"$CMD\"",
                             "L={x}; bash -c \"t ${L}\"",
                             "su me -c \"t {x}\"",
                             "A=\"-p {x}\"; C=\"t $A\"; eval \"$C\"",
                             "A=(-p {x}); eval t ${A[@]}",
                             "for p in {x}; do bash -c \"t $p\"; done",
                             "run() { bash -c \"t $1\"; }; run {x}",
                             "set -- {x}; eval t $@",
                             "echo {x} | while read p; do eval t $p; done",
                             "$SHELL -c \"t {x}\"",
                             "$PY -c \"print('{x}')\"",
                             "L={x}; bash <<END\nt $L\nEND",
                             "echo t {x} > job.batch; sbatch -N 1 job.batch",
                             "echo P={x} > .env; . .env",
                             "echo {x} | xargs -I@ bash -c \"t @\"",
                             "bash <(echo t {x})",
                             "sbatch --wrap=\"t {x}\"",
                             "trap 'echo {x}' EXIT",
                             "cat > run.sh <<END\nt {x}\nEND",
                             "if watch t {x}; then :; fi",
                             "echo $(({x} + 1))",
                             "[[ {x} -gt 1 ]]",
                             "python -c \"print('{x}')\"",
                             "python - <<END\nprint('{x}')\nEND"}) {
    INFO(script);
    CHECK_CONTAINS(refusal({{script}, true}), "its value `$(touch x)` would not stay text");
    CHECK(refusal({{script}, true}, "1e-4,a/b:c") == none);
  }
  for (const char* words :
       {"ssh host t {x}", "python -c f('{x}')", "fish -c t{x}", "env A=1 bash -c `t{x}`", "bash -c eval\t{x}",
        "nohup sh -c ssh\thost\t{x}", "bash -c eval\t$@ _ {x}", "env L={x} bash -c eval\t$L"}) {
    CHECK_CONTAINS(refusal({split(words, ' ')}), "would not stay text");
  }
  CHECK_CONTAINS(refusal({{"bash -c \"t $L\""}, true}, "a b", {{"L", "{x}"}}), "bash -c reads as shell code");
  CHECK_CONTAINS(
      test::error_of([] { settings::check_values_stay_text({.name = "a;b", .command = {{"eval t {name}"}, true}}); }),
      "{name} stands in text that eval reads");
}

TEST_CASE("a value that stays text is accepted") {
  for (const char* script :
       {"t {x} | bash", "bash run.sh {x}", "bash -c 't \"$1\"' bash {x}", "python -c 'import sys' {x}",
        "python t.py eval {x}", "python t.py --mode ssh -c {x}", "L={x} bash -c 't \"$L\"'",
        "eval \"$(conda shell.bash hook)\"; t {x}", "cat > c.yaml <<END\na: {x}\nEND\nbash -c t", "t \"$(echo {x})\"",
        "timeout 1h python -m t watch {x}", "uv run swift eval {x}", "srun -p parallel t {x}", "python -mt -c {x}",
        "L={x}; bash <<'END'\nt \"$L\"\nEND", "L={x}; eval \"$OTHER\"; t \"$L\""}) {
    INFO(script);
    CHECK(refusal({{script}, true}) == none);
  }
  CHECK(refusal({{"python -c 'f({x})'"}, true}, "[1, (2, 3)]") == none);
  CHECK_CONTAINS(refusal({{"python -c 'f({x})'"}, true}, "exit(1)"), "would not stay text");
}
