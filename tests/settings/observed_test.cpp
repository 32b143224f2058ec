#include "settings/observed.hpp"

#include "settings/job.hpp"

using namespace trainctl;
using test::Surveyed;
using Source = HeldValue::Source;

namespace {

Observation holding(std::vector<HeldValue> held, std::optional<std::int64_t> loader = {}) {
  auto seen = test::run_with("");
  seen.start.held = std::move(held);
  if (loader) seen.loader = {.batch_size = *loader, .samples = 1000, .is_plain = true, .is_likely = true};
  return seen;
}

std::string knobs_of(const Observation& seen) { return Surveyed::after("python t.py", seen).knobs(); }

}  // namespace

TEST_CASE("a value that the program holds by name is a knob") {
  CHECK(knobs_of(holding({{Source::argument, "batch_size", 64}, {Source::argument, "test_batch_size", 1000}})) ==
        "batch_size=64/hook");
  CHECK(knobs_of(holding({{Source::field, "Config.batchSize", 8}, {Source::field, "Config.grad_accum", 2}})) ==
        "batch_size=8/hook grad_accum=2/hook");
  CHECK(knobs_of(holding({{Source::object, "cfg.DATA.BATCH_SIZE", 8}, {Source::object, "cfg.ema.update_freq", 2}})) ==
        "batch_size=8/hook");
}

TEST_CASE("the loader decides between names, and stands in where there is none") {
  CHECK(knobs_of(holding({{Source::argument, "batch_size", 64}, {Source::argument, "bs", 16}}, 16)) ==
        "batch_size=16/hook");
  CHECK(knobs_of(holding({}, 128)) == "batch_size=128/hook");
  CHECK(knobs_of(holding({})).empty());
}

TEST_CASE("an argument that the program overwrites counts with its later value") {
  CHECK(knobs_of(holding({{Source::argument, "batch_size", 64}, {Source::object, "args.batch_size", 32}})) ==
        "batch_size=32/hook");
}

TEST_CASE("Accelerate's accumulation beats the script's flag") {
  auto seen = test::run_with("--batch_size 8 --gradient_accumulation_steps 1");
  seen.start.held = {{Source::accelerate, "gradient_accumulation_steps", 4}};
  CHECK(Surveyed::after("python t.py --batch_size 8 --gradient_accumulation_steps 1", seen).knobs() ==
        "batch_size=8/flag grad_accum=4/hook");
}

TEST_CASE("a framework's plan beats the command's flags") {
  auto seen = test::run_with("--per_device_train_batch_size 8");
  seen.framework = "Trainer";
  seen.plan = {.batch_size = 16, .grad_accum = 3};
  CHECK(Surveyed::after("python t.py --per_device_train_batch_size 8", seen).knobs() ==
        "batch_size=16/hook grad_accum=3/hook");
}

TEST_CASE("the flags that a wrapper gave its program are found") {
  CHECK(Surveyed::after("bash run.sh", test::run_with("--batch-size 16 --grad-accum 3")).knobs() ==
        "batch_size=16/flag grad_accum=3/flag");
}

TEST_CASE("`knobs: false` bars a change inside the process") {
  const Spec spec{.command = {{"python t.py"}, true}, .knobs = {{Setting::batch_size, ""}}};
  CHECK(Surveyed(spec, {}, {}, holding({{Source::argument, "batch_size", 64}}, 64)).knobs().empty());
}
