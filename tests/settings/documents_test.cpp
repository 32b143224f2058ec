// Each format of config file, in the shape that its project's documentation shows.
#include "settings/job.hpp"

using namespace trainctl;
using test::Surveyed;

TEST_CASE("YAML is changed in place, with its comments, tags and line ends kept") {
  const std::string text =
      "\xEF\xBB\xBF# caf\xC3\xA9\r\nsize: !!python/tuple [1, 2]\r\ndata:\r\n  batch_size: &bs 64  # per GPU\r\n  "
      "num_workers: '8'\r\nval: {batch_size: 128}\r\nmodel:\r\n  batch_size: ${data.batch_size}\r\n";
  Surveyed job("python train.py --config conf/a.yaml", {{"conf/a.yaml", text}});
  CHECK(job.knobs() == "batch_size=64/config workers=8/config");
  CHECK(job.with({}) == "python train.py --config conf/a.yaml");
  CHECK(job.with({.values = {{Setting::batch_size, 16}, {Setting::workers, 4}}, .eval_limit = 16}) ==
        "python train.py --config /m/w/conf/a.yaml");
  CHECK(job.copies.at("conf/a.yaml") ==
        replace_all(replace_all(replace_all(text, "64", "16"), "128", "16"), "'8'", "\"4\""));
}

TEST_CASE("a flag beats a file, a later file an earlier one, and a file its base") {
  const test::Files files{{"a.yaml", "batch_size: 64\n"},
                          {"b.yaml", "batch_size: 32\n"},
                          {"exp/c.yaml", "_base_: ../a.yaml\nlr: 1\n"},
                          {"d.yaml", "base: a.yaml\nbatch_size: 8\n"}};
  CHECK(Surveyed("python t.py -c a.yaml --batch-size 4", files).split_into(2) ==
        "python t.py -c a.yaml --batch-size 2");
  CHECK(Surveyed("python t.py -c a.yaml -c b.yaml", files).split_into(2) == "python t.py -c a.yaml -c /m/w/b.yaml");
  CHECK(Surveyed("python t.py d.yaml", files).knobs() == "batch_size=8/config");
  Surveyed inherited("cd exp && python t.py c.yaml", files);
  CHECK(inherited.split_into(2) == "cd exp && python t.py /m/w/exp/c.yaml");
  CHECK(inherited.copies ==
        test::Files{{"a.yaml", "batch_size: 2\n"}, {"exp/c.yaml", "_base_: \"/m/w/a.yaml\"\nlr: 1\n"}});
}

TEST_CASE("a file that the job writes, or that does not parse, is no config file") {
  const test::Files files{{"r.json", "{\"batch_size\": 64}"}, {"bad.yaml", "batch_size: 64\n]: ["}};
  for (const char* command : {"python t.py --output-file r.json", "python t.py > r.json", "python t.py | tee r.json",
                              "python t.py bad.yaml"}) {
    CHECK(Surveyed(command, files).knobs().empty());
  }
}

TEST_CASE("Trainer's one file gets the new keys, since the script then takes no flags") {
  Surveyed json(
      "python run_clm.py args.json",
      {{"args.json", "{\n\t\"output_dir\": \"out\",\n\t\"per_device_train_batch_size\": 32,\n\t\"bf16\": true\n}"}});
  CHECK(
      json.with({.values = {{Setting::batch_size, 16}, {Setting::grad_accum, 2}, {Setting::precision, Precision::fp16}},
                 .eval_limit = 16}) == "python run_clm.py /m/w/args.json");
  CHECK(json.copies.at("args.json") ==
        "{\n\t\"gradient_accumulation_steps\": 2, \"output_dir\": \"out\",\n\t\"per_device_train_batch_size\": "
        "16,\n\t\"fp16\": true\n}");

  Surveyed yaml("llamafactory-cli train sft.yaml",
                {{"sft.yaml", "train:\n  per_device_train_batch_size: 2\n  resume_from_checkpoint: null\n"}});
  yaml.with({.cpu_mode = true, .resume = true});
  CHECK(yaml.copies.at("sft.yaml") ==
        "train:\n  use_cpu: true\n  per_device_train_batch_size: 2\n  resume_from_checkpoint: \"/w/last\"\n");
}

TEST_CASE("LightningCLI's printed config") {
  const std::string text =
      "trainer:\n  accelerator: gpu\n  devices:\n  - 1\n  precision: null\n  accumulate_grad_batches: 1\n  "
      "default_root_dir: null\n  callbacks:\n  - class_path: ModelCheckpoint\n    init_args:\n      dirpath: "
      "kept\ndata:\n  batch_size: 32\n";
  Surveyed job("python main.py fit --config c.yaml", {{"c.yaml", text}});
  CHECK(job.knobs() == "batch_size=32/config grad_accum=1/config device=gpu/config");
  job.split_into(8, 4);
  CHECK(job.copies.at("c.yaml") == replace_all(replace_all(text, "32", "8"), "batches: 1", "batches: 4"));
  CHECK(job.on_cpu() == "python main.py fit --config /m/w/c.yaml --trainer.devices 1");
  CHECK(job.survey.checkpoints.back() == "/w/kept/*.ckpt");
}

TEST_CASE("TOML") {
  const std::string text =
      "notes = \"\"\"\nbatch_size = 1\n\"\"\"\nlayers = [\n  [1, 2],\n]\n[training]\n\"batch_size\" = 64\nloader = { "
      "num_workers = 4, pin = true }\ndtype = \"bfloat16\"\n[eval]\nbatch_size = 256\n";
  Surveyed job("python t.py --job.config_file=t.toml", {{"t.toml", text}});
  CHECK(job.knobs() == "batch_size=64/config workers=4/config precision=bf16/config");
  job.with({.values = {{Setting::batch_size, 32}, {Setting::workers, 0}, {Setting::precision, Precision::fp32}},
            .eval_limit = 32});
  CHECK(job.copies.at("t.toml") ==
        replace_all(replace_all(replace_all(replace_all(text, "64", "32"), "256", "32"), "= 4", "= 0"), "bfloat16",
                    "float32"));
}

TEST_CASE("DeepSpeed's batch identity holds in the copy") {
  const auto halved = [](const std::string& keys, const std::string& knobs, std::int64_t accumulation) {
    Surveyed job("deepspeed --num_gpus 2 t.py --deepspeed --deepspeed_config ds.json",
                 {{"ds.json", strf("{{{}}}", keys)}});
    CHECK(job.knobs() == knobs);
    job.split_into(4, accumulation);
    return job.copies["ds.json"];
  };
  const std::string all =
      R"("train_batch_size": 32, "train_micro_batch_size_per_gpu": 8, "gradient_accumulation_steps": 2)";
  const std::string by_two = "batch_size=8/config grad_accum=2/config";
  const std::string by_one = "batch_size=8/config grad_accum=1/config";
  CHECK(halved(all, by_two, 4) ==
        R"({"train_batch_size": 32, "train_micro_batch_size_per_gpu": 4, "gradient_accumulation_steps": 4})");
  CHECK(halved(all, by_two, 2) ==
        R"({"train_batch_size": 16, "train_micro_batch_size_per_gpu": 4, "gradient_accumulation_steps": 2})");
  CHECK(halved(R"("train_batch_size": 32, "train_micro_batch_size_per_gpu": 8)", by_two, 4) ==
        R"({"train_batch_size": 32, "train_micro_batch_size_per_gpu": 4})");
  CHECK(halved(R"("train_batch_size": 16)", by_one, 2) ==
        R"({"gradient_accumulation_steps": 2, "train_batch_size": 16})");
  CHECK(halved(R"("train_micro_batch_size_per_gpu": 8)", by_one, 2) ==
        R"({"gradient_accumulation_steps": 2, "train_micro_batch_size_per_gpu": 4})");
}

TEST_CASE("under Trainer, DeepSpeed's numbers follow the flags, and its `auto` stays") {
  const std::string command = "deepspeed t.py --deepspeed ds.json --per_device_train_batch_size ";
  Surveyed automatic(
      command + "8",
      {{"ds.json",
        R"({"train_batch_size": "auto", "train_micro_batch_size_per_gpu": "auto", "gradient_accumulation_steps": "auto"})"}});
  CHECK(automatic.split_into(8, 2) == command + "8 --gradient_accumulation_steps 2");
  Surveyed fixed(
      command + "16 --bf16",
      {{"ds.json",
        R"({"bf16": {"enabled": true}, "train_micro_batch_size_per_gpu": 16, "gradient_accumulation_steps": 1})"}});
  CHECK(
      fixed.with(
          {.values = {{Setting::batch_size, 8}, {Setting::grad_accum, 2}, {Setting::precision, Precision::fp16}}}) ==
      "deepspeed t.py --deepspeed /m/w/ds.json --per_device_train_batch_size 8 --fp16 --gradient_accumulation_steps 2");
  CHECK(fixed.copies.at("ds.json") ==
        R"({"fp16": {"enabled": true}, "train_micro_batch_size_per_gpu": 8, "gradient_accumulation_steps": 2})");
}

TEST_CASE("Caffe's solver, and the net that it names") {
  const std::string layer =
      "layer {\n  name: \"mnist\"\n  include {\n    phase: PHASE\n  }\n  data_param {\n    source: \"a{b\"\n    "
      "batch_size: SIZE\n  }\n}\n";
  const auto net = [&](const char* train, const char* test) {
    return replace_all(replace_all(layer, "PHASE", "TRAIN"), "SIZE", train) +
           replace_all(replace_all(layer, "PHASE", "TEST"), "SIZE", test);
  };
  Surveyed job(
      "./build/tools/caffe train --solver=m/solver.prototxt -gpu 0",
      {{"m/solver.prototxt", "# The net\nnet: \"m/net.prototxt\"\ntest_iter: 100\nbase_lr: 0.01\nsolver_mode: GPU\n"},
       {"m/net.prototxt", net("64", "100")}});
  CHECK(job.knobs() == "batch_size=64/config grad_accum=1/config");
  CHECK(job.split_into(32, 2) == "./build/tools/caffe train --solver=/m/w/m/solver.prototxt -gpu 0");
  CHECK(job.copies.at("m/net.prototxt") == net("32", "32"));
  CHECK(job.copies.at("m/solver.prototxt") ==
        "# The net\niter_size: 2\nnet: \"/m/w/m/net.prototxt\"\ntest_iter: 313\nbase_lr: 0.01\nsolver_mode: GPU\n");
  CHECK(job.on_cpu() == "./build/tools/caffe train --solver=/m/w/m/solver.prototxt  ");
  CHECK(job.copies.at("m/solver.prototxt").ends_with("solver_mode: CPU\n"));
}

TEST_CASE("darknet keeps its batch, and gets more subdivisions") {
  const std::string text =
      "[net]\n# Testing\n#batch=1\nbatch=64\nsubdivisions=16\nsteps=400,450\n\n[convolutional]\nbatch_normalize=1\n";
  Surveyed job("./darknet detector train cfg/coco.data cfg/yolov3.cfg darknet53.conv.74 -gpus 0,1",
               {{"cfg/yolov3.cfg", text}});
  CHECK(job.knobs() == "batch_size=4/config grad_accum=16/config");
  CHECK_CONTAINS(job.split_into(2, 32), " /m/w/cfg/yolov3.cfg ");
  CHECK(job.copies.at("cfg/yolov3.cfg") == replace_all(text, "=16", "=32"));
  CHECK(job.on_cpu().ends_with("conv.74   -nogpu"));
}

TEST_CASE("a file that the command writes before it trains is not copied") {
  const test::Files files{{"run.yaml", "batch_size: 64\n"}};
  for (const char* before : {"sed s/A/B/ t.yaml > run.yaml", "cp t.yaml run.yaml", "python make.py --out run.yaml"}) {
    CHECK(Surveyed(strf("{}; python train.py -c run.yaml", before), files).knobs().empty());
  }
  CHECK(Surveyed("cp run.yaml kept/; python train.py -c run.yaml", files).knobs() == "batch_size=64/config");
}

TEST_CASE("an override written as KEY VALUE beats the file") {
  const test::Files files{{"d.yaml", "SOLVER:\n  IMS_PER_BATCH: 16\n"}, {"e.yaml", "batch_size: 64\n"}};
  CHECK(Surveyed("python train_net.py --config-file d.yaml SOLVER.IMS_PER_BATCH 2", files).split_into(1) ==
        "python train_net.py --config-file d.yaml SOLVER.IMS_PER_BATCH 1");
  CHECK(Surveyed("python t.py -c e.yaml --opts batch_size 16", files).knobs() == "batch_size=16/flag");
}

TEST_CASE("values are read as each format's writers leave them") {
  for (const auto& [name, text] : test::Files{{"a.json", R"({"name": "\ud83d\ude80", "batch_size": 1024})"},
                                              {"a.ini", "[train]\nbatch_size: 1024\n"},
                                              {"a.toml", "batch_size = 1_024\n"}}) {
    CHECK(Surveyed("python t.py " + name, {{name, text}}).knobs() == "batch_size=1024/config");
  }
}

TEST_CASE("a program that the hook reaches keeps the names of its files") {
  Surveyed job("python t.py exp/c.yaml", {{"a.yaml", "batch_size: 64\n"}, {"exp/c.yaml", "_base_: ../a.yaml\n"}});
  job.names_copies = false;
  CHECK(job.split_into(2) == "python t.py exp/c.yaml");
  CHECK(job.copies == test::Files{{"a.yaml", "batch_size: 2\n"}});
}

TEST_CASE("the accumulation is in the batch size's section, or in one for the training") {
  const auto knobs_in = [](const std::string& text) {
    return Surveyed("python t.py c.yaml", {{"c.yaml", text}}).knobs();
  };
  for (const char* text : {"batch_size: 8\nema: {update_freq: 10}", "train: {batch_size: 8, ema: {update_freq: 10}}",
                           "batch_size: 8\ntarget_network: {update_freq: 10}",
                           "a: {batch_size: 8}\nb: {accumulate: 10}", "agent: {batch_size: 8, update_freq: 10}"}) {
    CHECK(knobs_in(text) == "batch_size=8/config");
  }
  for (const char* text :
       {"data: {batch_size: 8}\nupdate_freq: 2", "data: {batch_size: 8}\noptim: {update_freq: 2}",
        "a: {data: {batch_size: 8}, accum: 2}\nema: {update_freq: 10}", "data: {batch_size: 8}\nmodel: {grad_accum: 2}",
        "data: {batch_size: 8}\noptim_wrapper: {accumulation_steps: 2}"}) {
    CHECK(knobs_in(text) == "batch_size=8/config grad_accum=2/config");
  }
  CHECK_CONTAINS(Surveyed("python t.py --bs 8 ema.update_freq=10").survey.knobs.absent.at(Setting::grad_accum),
                 "knobs: {grad_accum: ema.update_freq}");
}

TEST_CASE("a change to YAML reaches no other key through an anchor or a merge") {
  const auto split = [](const std::string& text) {
    Surveyed job("python t.py c.yaml", {{"c.yaml", text}});
    if (!job.survey.knobs.has(Setting::batch_size)) return job.why_no_batch();
    job.split_into(16, 4);
    return job.copies.at("c.yaml");
  };
  CHECK(split("batch_size: &n 64\naccum: &one 1\nseed: *one\nsizes: [*n, 2]\nloader: {batch_size: *n}\n") ==
        "batch_size: &n 16\naccum: &one 4\nseed: 1\nsizes: [64, 2]\nloader: {batch_size: 16}\n");
  CHECK(split("seed: &one 1\nbatch_size: 64\naccum: *one\n") == "seed: &one 1\nbatch_size: 16\naccum: 4\n");
  CHECK(split("train_defaults: &d {batch_size: 32, accum: 1}\nrun:\n  <<: *d\n  batch_size: 64\n") ==
        "train_defaults: &d {batch_size: 32, accum: 1}\nrun:\n  accum: 4\n  <<: *d\n  batch_size: 16\n");
  CHECK(split("a: &a {batch_size: 8}\nb: &b {batch_size: 64, accum: 1}\n").starts_with("it is unclear"));
  CHECK(split("train: &t {batch_size: 32}\nrun: {<<: *t, batch_size: 64}\n").starts_with("it is unclear"));
  CHECK(split("train: &t {batch_size: 64, accum: 1}\nval: {<<: *t, batch_size: 8}\n") ==
        "train: &t {batch_size: 16, accum: 4}\nval: {accum: 1, <<: *t, batch_size: 8}\n");
  CHECK(split("batch_size: 64\noptim: &o {update_freq: 1}\nema: {<<: [*o], decay: 1}\n") ==
        "batch_size: 16\noptim: &o {update_freq: 4}\nema: {update_freq: 1, <<: [*o], decay: 1}\n");
  CHECK(split("base: &b {batch_size: 64}\ndebug: {<<: *b, batch_size: 2}\n").starts_with("it is unclear"));
  CHECK(split("loader: &b {batch_size: 8}\ntrain_loader: {<<: *b, batch_size: 64}\n") ==
        "loader: &b {batch_size: 8}\ntrain_loader: {<<: *b, batch_size: 16}\n");
  CHECK(split("train: &t {batch_size: 64}\ndebug: {<<: *t, batch_size: 2}\n") ==
        "train: &t {batch_size: 16}\ndebug: {<<: *t, batch_size: 2}\n");
  CHECK(split("batch_size: &n 64\nbatch_size_per_card: *n\ntotal_batch: *n\naccum: &a 1\nloop: {n_accum: *a}\n") ==
        "batch_size: &n 16\nbatch_size_per_card: *n\ntotal_batch: 64\naccum: &a 4\nloop: {n_accum: *a}\n");
  CHECK(split("train: &t {batch_size: 64}\nval: *t\n") == "train: &t {batch_size: 16}\nval: *t\n");
}

TEST_CASE("no string of TOML hides the keys after it, or shows keys of its own") {
  for (const char* line :
       {R"(out = '''C:\runs\''')", R"(out = ['C:\runs\', '['])", R"(out = {a = 'C:\', b = '{'})",
        R"(out = '''a '''' # it's)", "out = \"\"\"a \\\"\"\"\nbatch_size = 1\"\"\"\"", R"('a\' = 1)"}) {
    INFO(line);
    Surveyed job("python t.py c.toml", {{"c.toml", strf("{}\nbatch_size = 64\n", line)}});
    CHECK(job.survey.locations.at(Setting::batch_size).where == "batch_size in c.toml");
    job.split_into(16);
    CHECK(job.copies.at("c.toml") == strf("{}\nbatch_size = 16\n", line));
  }
}

TEST_CASE("what a program saves again keeps its own changes, and loses trainctl's") {
  const settings::ChangedFile json{"c.json", R"({"batch_size": 64, "bf16": true})",
                                   R"({"accum": 4, "batch_size": 16, "fp16": true})"};
  CHECK(settings::with_users_values(json, json.text) == json.original);
  CHECK(settings::with_users_values(json,
                                    "{\n \"batch_size\": 16,\n \"fp16\": true,\n \"runs\": 16,\n \"accum\": 4\n}") ==
        "{\n \"batch_size\": 64,\n \"bf16\": true,\n \"runs\": 16\n}");
  CHECK(settings::with_users_values(json, R"({"accum": 4, "batch_size": 8})") == R"({"batch_size": 8})");
  CHECK(settings::with_users_values(json, R"({"accum": 4, "batch)") == R"({"accum": 4, "batch)");

  const settings::ChangedFile yaml{"c.yaml", "base: &b {accum: 1}\nrun: {<<: *b, batch_size: 64}\n",
                                   "base: &b {accum: 1}\nrun: {accum: 4, <<: *b, batch_size: 16, cpu: true}\n"};
  CHECK(settings::with_users_values(yaml,
                                    "base:\n  accum: 1\nrun:\n  accum: 4\n  batch_size: 16\n  cpu: true\nlast: 3\n") ==
        "base:\n  accum: 1\nrun:\n  accum: 1\n  batch_size: 64\nlast: 3\n");
}

TEST_CASE("TOML's values are found behind wide characters, dotted keys and CRLF, and not in a broken file") {
  const std::string text =
      "name = \"画像\" # é\r\ntrain = {note = \"é\", data.batch_size = 64 }\r\nnum_workers = 4 # é\r\n";
  Surveyed job("python t.py c.toml", {{"c.toml", text}});
  job.with({.values = {{Setting::batch_size, 16}, {Setting::workers, 2}}});
  CHECK(job.copies.at("c.toml") == replace_all(replace_all(text, "64", "16"), "= 4", "= 2"));
  CHECK(Surveyed("python t.py c.toml", {{"c.toml", "batch_size = 64\n[open"}}).knobs().empty());
  CHECK(Surveyed("python t.py c.toml", {{"c.toml", replace_all(std::string(400'000, '.'), ".", "a.") + "a = 1"}})
            .knobs()
            .empty());
}

TEST_CASE("every built-in framework file is read without a problem") {
  CHECK(join(settings::built_in_knobs().problems, "; ").empty());
  CHECK(settings::built_in_knobs().dialects.back().name == "any program");
}
