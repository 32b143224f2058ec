// Each format of config file, in the shape that its project's documentation shows.
#include "knobs/job.hpp"

using namespace trainctl;
using test::Surveyed;

TEST_CASE("YAML is changed in place, with its comments, tags and line ends kept") {
  const std::string text =
      "\xEF\xBB\xBF# caf\xC3\xA9\r\nsize: !!python/tuple [1, 2]\r\ndata:\r\n  batch_size: &bs 64  # per GPU\r\n  "
      "num_workers: '8'\r\nval: {batch_size: 128}\r\nmodel:\r\n  batch_size: ${data.batch_size}\r\n";
  Surveyed job("python train.py --config conf/a.yaml", {{"conf/a.yaml", text}});
  CHECK(job.knobs() == "batch_size=64/config workers=8/config");
  CHECK(job.with({}) == "python train.py --config conf/a.yaml");
  CHECK(job.with({.batch_size = 16, .eval_limit = 16, .workers = 4}) == "python train.py --config /m/w/conf/a.yaml");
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
  CHECK(json.with({.batch_size = 16, .eval_limit = 16, .grad_accum = 2, .precision = Precision::fp16}) ==
        "python run_clm.py /m/w/args.json");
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
  job.with({.batch_size = 32, .eval_limit = 32, .workers = 0, .precision = Precision::fp32});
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
      fixed.with({.batch_size = 8, .grad_accum = 2, .precision = Precision::fp16}) ==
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
