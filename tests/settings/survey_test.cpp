#include <random>

#include "settings/job.hpp"

using namespace trainctl;
using test::Surveyed;

TEST_CASE("a stated setting is reached by its placeholder, its flag, or else its variable") {
  const Surveyed job({.command = {{"train --bs {batch_size} --accum 2 # {workers}"}, true},
                      .env = {{"DEVICE", "{device}"}},
                      .values = {{Setting::batch_size, 64}, {Setting::grad_accum, 4}, {Setting::workers, 4}}},
                     {});
  CHECK(job.knobs() == "batch_size=64/placeholder grad_accum=4/flag workers=4/env device=auto/placeholder");
}

TEST_CASE("in a shell string, only the training program's words change") {
  const auto split = [](const std::string& script) {
    return Surveyed(replace_all(script, "@", "--per_device_train_batch_size 16")).split_into(8, 2);
  };
  for (const std::string script :
       {"python t.py @ 2>&1 | tee -a log --batch-size 3", "python t.py @ > log && echo --batch-size 3",
        "A=1 python t.py \\\n  @ # --batch-size 3\nls", "if true; then python t.py @; fi",
        "(cd /; python t.py --tag \"$(date; x --batch-size 3)\" @)&", "python t.py @ &>log",
        "cat <<END\npython x.py --batch-size 3\nEND\npython t.py @ <<<x",
        "python prep.py && python t.py @ | python filter.py", "python t.py --note '--batch-size 3' @"}) {
    CHECK(split(script) == replace_all(script, "@", "--per_device_train_batch_size 8 --gradient_accumulation_steps 2"));
  }
  CHECK(Surveyed({.command = {{"bash", "-lc", "python t.py --bs 64 | cat"}}}, {}).split_into(8) ==
        "bash -lc python t.py --bs 8 | cat");
}

TEST_CASE("a variable is read where it has one value") {
  CHECK(Surveyed("BS=64; python t.py --bs \"$BS\" --out run$BS").split_into(8) ==
        "BS=64; python t.py --bs 8 --out run$BS");
  CHECK(Surveyed({.command = {{"python t.py --bs=${BS}"}, true}, .env = {{"BS", "32"}}}, {}).knobs() ==
        "batch_size=32/flag");
  CHECK(Surveyed("python t.py --bs ${BS:-16}").knobs() == "batch_size=16/flag");
  for (const char* start : {"for BS in 1 2; do", "BS=1; BS=2;", "BS=$(pick);", ""}) {
    CHECK_CONTAINS(Surveyed(strf("{} python t.py --bs $BS", start)).why_no_batch(), "that trainctl can read");
  }
}

TEST_CASE("where it is unclear which value is meant, `knobs:` settles it") {
  const test::Files files{{"c.yaml", "generator: {batch_size: 64}\ncritic: {batch_size: 32}\n"}};
  const auto with = [&](const char* script, const char* place) {
    return Surveyed({.command = {{script}, true}, .knobs = {{Setting::batch_size, place}}}, files);
  };
  CHECK_CONTAINS(Surveyed("python t.py c.yaml", files).why_no_batch(),
                 "generator.batch_size in c.yaml is 64, critic.batch_size in c.yaml is 32");
  CHECK(with("python t.py c.yaml", "critic.batch_size").knobs() == "batch_size=32/config");

  const char* two = "python a.py --bs 1000 && python b.py --bs 64";
  CHECK_CONTAINS(Surveyed(two).why_no_batch(), "a.py has 1000, b.py has 64");
  CHECK(with(two, "a.py:--bs").split_into(8) == "python a.py --bs 8 && python b.py --bs 64");
  CHECK(with("python t.py --bs 64 --rays 4096", "--rays").with({.values = {{Setting::batch_size, 8}}}) ==
        "python t.py --bs 64 --rays 8");
  CHECK(with("python t.py --bs 64", "").why_no_batch() == "`knobs.batch_size` is false");
  CHECK(with("python t.py", "--rays").survey.doubts.size() == 1);
  CHECK(Surveyed({.command = {{"python t.py"}, true},
                  .values = {{Setting::batch_size, 8}},
                  .knobs = {{Setting::batch_size, "--rays"}}},
                 {})
            .split_into(8) == "python t.py --rays 8");
}

TEST_CASE("calls of one script change together where they agree, and a script named for training comes first") {
  CHECK(Surveyed("python t.py --bs 32 --stage 1 && python t.py --bs 32 --stage 2").split_into(8) ==
        "python t.py --bs 8 --stage 1 && python t.py --bs 8 --stage 2");
  CHECK_CONTAINS(Surveyed("python t.py --bs 32 && python t.py --bs 16").why_no_batch(), "a job of its own");
  CHECK(Surveyed("python prep.py --bs 1000 && python train.py").knobs().empty());
}

TEST_CASE("a program that runs more than once is not resumed") {
  for (const char* script : {"for s in 1 2; do python m.py fit --data.seed $s; done",
                             "python m.py fit --data.n 1; python m.py fit --data.n 2"}) {
    CHECK_CONTAINS(Surveyed(script).survey.no_resume, "more than once");
  }
  CHECK(Surveyed("for f in a; do ls; done; python m.py fit --data.n 1; python m.py test --data.n 1")
            .survey.no_resume.empty());
}

TEST_CASE("a framework's default is not assumed where the job may have another value") {
  const std::string trainer = "python t.py --model_name_or_path g --do_train --output_dir o ";
  for (const char* hidden : {"$ARGS", "\"${A[@]}\"", "@more.args"}) {
    CHECK_CONTAINS(Surveyed("ARGS='--a 1'; " + trainer + hidden).why_no_batch(), "cannot see the flags");
  }
  const std::string own =
      "class A(TrainingArguments):\n    per_device_train_batch_size: int = 2\n    gradient_accumulation_steps: int = "
      "field(\n        default=16)\n";
  CHECK(Surveyed(trainer, {{"t.py", own}}).knobs().empty());
  CHECK(Surveyed(trainer, {{"t.py", "args.gradient_accumulation_steps = 4"}}).knobs() == "batch_size=8/flag");
  CHECK(Surveyed(trainer + "--deepspeed d.json",
                 {{"d.json", R"({"train_micro_batch_size_per_gpu": "auto", "gradient_accumulation_steps": 4})"}})
            .knobs() == "batch_size=8/flag grad_accum=4/flag");
}

TEST_CASE("a later evaluation is capped with the training") {
  CHECK(Surveyed("python main.py --bs 64 && python eval.py --bs 128").split_into(8) ==
        "python main.py --bs 8 && python eval.py --bs 8");
}

TEST_CASE("any text at all can be surveyed, and is left as it is where nothing is wished") {
  const std::vector<std::string> parts{
      " ",      " ",      "\n",         "python",     "t.py", "--bs", "8",  "=",   "'",  "\"", "$",        "(",   ")",
      "{",      "}",      "\\",         "|",          "&",    "<",    "<<", "#",   "-m", "-c", "torchrun", "env", "cd",
      "c.yaml", "c.toml", "c.prototxt", "batch_size", ":",    "[",    "]",  "for", "`",  "-",  "~",        ";"};
  std::mt19937 random(1);
  const auto text = [&] {
    std::string result = "x ";
    for (auto length = random() % 30; length > 0; --length) result += parts[random() % parts.size()];
    return result.substr(random() % 2 * 2) + " ";
  };
  for (int round = 0; round < 3000; ++round) {
    const auto script = text();
    Surveyed job(script,
                 {{"c.yaml", text()}, {"c.toml", text()}, {"c.prototxt", text()}, {"t.py", "DataLoader(" + text()}});
    if (!contains(script, "{batch_size}")) REQUIRE(job.with({}) == script);
    job.with({.values = {{Setting::batch_size, 1}}, .eval_limit = 1, .cpu_mode = true});
  }
}

TEST_CASE("other braces are left alone") {
  const settings::Values values{{"name", "N"}};
  CHECK(settings::fill_text("{name} ${name} {other} { name } {{name}} {name", values) ==
        "N ${name} {other} { name } {{name}} {name");
  const std::string script = "awk '{print}' ${name} ${x:-{name}} {a,b} \\{name} # {name}";
  CHECK(settings::fill_script(script, values) == script);
}

TEST_CASE("a value never enters a script's source") {
  CHECK(settings::fill_script("a {name} \"{name}\" '{name}'", {{"name", "$(boom)"}}) ==
        R"(a "${TRAINCTL_JOB_NAME}" "${TRAINCTL_JOB_NAME}" ''"${TRAINCTL_JOB_NAME}"'')");
}

TEST_CASE("a word that a shell would read as code travels in a variable") {
  const Surveyed job({.command = {{"python t.py"}, true}, .checkpoint = {.args = {"--from={checkpoint}"}}}, {});
  const auto filled =
      settings::rewrite(job.spec, job.survey, {.resume = true}, {{"checkpoint", "$(boom) {name}.pt"}}, {}).filled;
  CHECK(filled.command.words[0] == "python t.py \"${TRAINCTL_WORD_1}\"");
  CHECK(filled.variables == Environment{{"TRAINCTL_WORD_1", "--from=$(boom) {name}.pt"}});
}

TEST_CASE("a command's own value for a variable can be emptied") {
  const auto cleared = [](const std::string& script) {
    return settings::without_value_for("GPU", {{script}, true}).words[0];
  };
  CHECK(cleared("GPU=0,1 python a.py; export GPU=\"$ID\"\nGPU='2'") == "GPU= python a.py; export GPU=\nGPU=");
  CHECK(cleared("MY_GPU=0 GPU=$(pick) echo 'GPU=3'") == "MY_GPU=0 GPU=$(pick) echo 'GPU=3'");
  CHECK(settings::without_value_for("GPU", {{"env", "GPU=0", "python"}, false}).words[1] == "GPU=");
}

TEST_CASE("a variable is unknown where the text does not settle it") {
  const auto batch_in = [](const std::string& script, const Environment& env = {}) {
    return Surveyed({.command = {{replace_all(script, "@", "python t.py --bs ${BS:-8}")}, true}, .env = env}, {})
        .knobs();
  };
  for (const char* script : {"source env.sh; @",
                             ". ./env.sh && @",
                             "eval \"$(direnv export bash)\"; @",
                             "export $(cat .env); @",
                             "BS=64; source env.sh; @",
                             "conda activate x; @",
                             "builtin source env.sh; @",
                             "set -- 32; python t.py --bs ${1:-8}",
                             "declare -i BS=64; @",
                             "readonly BS=64; @",
                             "BS=64; unset BS; @",
                             "read BS LR < file; @",
                             "printf -v BS 64; @",
                             ": ${BS:=64}; @",
                             "BS=6; BS+=4; @",
                             "BS=32; ((BS *= 2)); @",
                             "if [ -n \"$BIG\" ]; then BS=512; fi; @",
                             "if big; then BS=512; else @; fi",
                             "big && BS=512; @",
                             "big || BS=512\n@",
                             "big && BS=512 || @",
                             "big || BS=512 && @",
                             "big && { BS=512; }; @",
                             "(BS=512); @",
                             "BS=512 | cat; @",
                             "BS=512 & @",
                             "case $M in a) BS=512;; b) @;; esac",
                             "case $M in\n*) BS=512\nesac\n@",
                             "while more; do BS=512; done; @",
                             "for i in 1 2; do @; BS=512; done",
                             "for i in 1 2; do @; . next.sh; done",
                             "big() { BS=512; }; @",
                             "run() { @; }; BS=512; run",
                             "function run { @; }; BS=512 run",
                             "load() { . env.sh; }; BS=64; load; @"}) {
    INFO(script);
    CHECK(batch_in(script).empty());
  }
  for (const char* script :
       {"source env.sh; BS=64; @", "cd . && export BS=64 && @", "cd . &&\nBS=64 &&\n@", "(BS=64; @)",
        "if true; then BS=64; @; fi", "for i in 1 2; do BS=64; @; done", "BS=64; @; source env.sh",
        "BS=64; if big; then LR=1; fi; mkdir -p a || true; @ | tee log"}) {
    INFO(script);
    CHECK(batch_in(script) == "batch_size=64/flag");
  }
  CHECK(batch_in("source env.sh; @", {{"BS", "64"}}).empty());
  CHECK(Surveyed({.command = {{"bash", "-lc", "python t.py --bs ${BS:-8}"}}}, {}).knobs().empty());
  CHECK(Surveyed(". e; python t.py --dtype ${D:-bfloat16} --bs 64 --bs $MORE").knobs().empty());
}

TEST_CASE("a sourced file that can be read leaves the variables that it does not name") {
  const auto knobs_after = [](const std::string& text, const std::string& before = "") {
    return Surveyed({.command = {{before + "source v/activate && python t.py --bs $BS"}, true}, .env = {{"BS", "64"}}},
                    {{"v/activate", text}})
        .knobs();
  };
  CHECK(knobs_after("off() { unset V; }\nexport PATH=\"/v/bin:$PATH\"; echo $BS") == "batch_size=64/flag");
  for (const char* text :
       {"export BS=4", ": ${BS:=4}", ". other", "eval $(x)", "export $(cat .env)", "export \"$k=4\""})
    CHECK(knobs_after(text).empty());
  CHECK(knobs_after("A=1", "./write-it; ").empty());
}

TEST_CASE("checkpoints are looked for under a variable's last known value") {
  const std::string script = ". e; python t.py --per_device_train_batch_size 8 --output_dir $OUT/a";
  CHECK(Surveyed({.command = {{script}, true}, .env = {{"OUT", "o"}}}, {}).survey.checkpoints ==
        std::vector<std::string>{"/w/o/a/checkpoint-*"});
  CHECK(Surveyed(script).survey.checkpoints.empty());
}

TEST_CASE("a config file is unknown where its path is") {
  const test::Files files{{"a.yaml", "batch_size: 64\n"}, {"big/a.yaml", "batch_size: 512\n"}};
  for (const char* script : {". e; python t.py -c ${C:-a.yaml}", "if big; then cd big; fi; python t.py -c a.yaml",
                             "[ -d big ] && cd big; python t.py -c a.yaml"}) {
    CHECK_CONTAINS(Surveyed(script, files).why_no_batch(), "which file a.yaml is");
  }
  CHECK(Surveyed(". e && cd big\npython t.py -c a.yaml", files).knobs() == "batch_size=512/config");
}

TEST_CASE("a stated value replaces one that is unknown") {
  Surveyed job(
      Spec{.command = {{". e; python t.py --bs ${BS:-8} --accum 1"}, true}, .values = {{Setting::batch_size, 64}}}, {});
  CHECK(job.knobs() == "batch_size=64/flag grad_accum=1/flag");
  CHECK(job.split_into(16, 4) == ". e; python t.py --bs 16 --accum 4");
}

TEST_CASE("a framework's default is unknown where the script sets the value in any way") {
  const auto knobs_with = [](const std::string& line) {
    return Surveyed("python t.py --model_name_or_path g --do_train --output_dir o", {{"t.py", line}}).knobs();
  };
  for (const char* line :
       {"args.gradient_accumulation_steps=4", "TrainingArguments(o, gradient_accumulation_steps=16)",
        "class A:\n\tgradient_accumulation_steps: int = 2",
        "p.add_argument('--gradient_accumulation_steps', default=2)", "defaults = {'gradient_accumulation_steps': 2}"})
    CHECK(knobs_with(line) == "batch_size=8/flag");
  for (const char* line : {"# args.gradient_accumulation_steps = 4", "if args.gradient_accumulation_steps == 4: pass",
                           "Accelerator(gradient_accumulation_steps=args.gradient_accumulation_steps)"}) {
    CHECK(knobs_with(line) == "batch_size=8/flag grad_accum=1/flag");
  }
}
