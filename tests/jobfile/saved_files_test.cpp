// Job files as editors, web pages and other programs leave them.
#include "jobfile/job_file.hpp"
#include "jobfile/placeholders.hpp"
#include "jobfile/settings_file.hpp"
#include "support/test.hpp"

using namespace trainctl;
using namespace std::chrono_literals;

namespace {

Spec load_saved(const std::string& text) {
  jobfile::SpecBuilder builder({}, "/here", "/home/me");
  builder.apply_file("job.yaml", text);
  return builder.finish();
}

Spec with(const std::string& line) { return load_saved("command: x\n" + line); }

}  // namespace

TEST_CASE("numbers are read as programs write them") {
  CHECK(with("batch_size: 2.048E+03").values.batch_size() == 2048);
  CHECK(with("batch_size: 64.00").values.batch_size() == 64);
  CHECK(with("priority: -1_000").priority == -1000);
  CHECK(with("retry: {backoff: 2.5E+00}").retry.backoff == 2500ms);
  CHECK(with("resources: {memory: 8e9}").memory == 8'000'000'000);
  CHECK(with("stop: {signal: 2.0}").stop.signal == SIGINT);
  CHECK_CONTAINS(test::error_of([] { with("batch_size: 6.45e1"); }), "a whole number");
  CHECK_CONTAINS(test::error_of([] { with("timeout: 1e999"); }), "a duration");
}

TEST_CASE("a bare number is minutes to Slurm, also with a point") {
  for (const std::string time : {"90", "90.0", "9E+01", "89.5", "1.5h"})
    CHECK(with("slurm: {time: " + time + "}").queue.options.at("time") == "90");
  CHECK(with("slurm: {time: 1-12:00}").queue.options.at("time") == "1-12:00");
}

TEST_CASE("null is no name and no path") {
  CHECK(load_saved(R"({"command": "x", "name": null, "workdir": null, "notebook": null})") == load_saved("command: x"));
  CHECK(with("workdir: ~").workdir == "/home/me");
  CHECK(with("name: 'null'").name == "null");
}

TEST_CASE("words are separated and surrounded by any kind of blank") {
  const std::vector<std::string> words{"--mem", "4G", "--exclusive"};
  CHECK(with("slurm: {args: --mem\u00A04G --exclusive}").queue.args == words);
  CHECK(with("slurm:\n  args: |\n    --mem 4G\n    --exclusive\n").queue.args == words);
  CHECK(with("device: cpu\u00A0\nprecision: ' float16 '") == with("device: cpu\nprecision: fp16"));
  CHECK(with("notify: {when: [CPU-mode]}").notify.when == std::vector{Event::cpu_mode});
  CHECK(jobfile::parse_settings("s", "max_parallel:\u00A02.0\r\n").max_parallel == 2);
}

TEST_CASE("a no-break space in a command must be in quotes") {
  CHECK_CONTAINS(test::error_of([] { load_saved("\ncommand: python\u00A0a.py"); }),
                 ":2: `command` has a no-break space");
  CHECK(load_saved("command: cat 'a\u00A0b' # c\u00A0d").command.words.at(0) == "cat 'a\u00A0b'");
}

TEST_CASE("nothing that is open in a here-document reaches past its end") {
  for (const std::string open : {"${", "$(<<B\n", "$(#"}) {
    const auto places = jobfile::find_shell_placeholders("cat <<A\n" + open + "\nA\necho {name}\nB\n");
    REQUIRE(places.size() == 1);
    CHECK(places[0].quoting == jobfile::Quoting::none);
  }
}
