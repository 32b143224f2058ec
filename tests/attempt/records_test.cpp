#include "attempt/records.hpp"

#include "support/test.hpp"

using namespace trainctl;

TEST_CASE("a launch record carries any bytes") {
  const attempt::LaunchRecord launch{.arguments = {"sh", "", "a\n.\nb\\n\\", "\xFF=x"},
                                     .environment = {{"A", "1\n2"}},
                                     .workdir = "/caf\xE9",
                                     .traits = {{"ulimit -n", "1 2"}},
                                     .timeout_ms = 5};
  const auto read = attempt::LaunchRecord::parse(launch.serialize());
  CHECK(read.arguments == launch.arguments);
  CHECK(read.environment == launch.environment);
  CHECK(read.workdir == launch.workdir);
  CHECK(read.traits == launch.traits);
  CHECK(read.timeout_ms == 5);
  CHECK_FALSE(read.memory_limit);
}

TEST_CASE("an exit record of version 1 is read, whatever it has gained") {
  const auto record = attempt::ExitRecord::parse("version=1\nended_by=job\nsignal=6\noom_kills=0\nnovelty=x\n.\n\n\n");
  CHECK(record.signal == 6);
  CHECK(record.oom_kills == 0);
  CHECK_FALSE(record.code);
}

TEST_CASE("a torn or later exit record is never taken for a whole one") {
  const auto record = attempt::ExitRecord{.code = 137}.serialize();
  for (std::size_t length = 0; length + 1 < record.size(); ++length) {
    INFO(record.substr(0, length));
    CHECK_THROWS(attempt::ExitRecord::parse(record.substr(0, length)));
  }
  CHECK_CONTAINS(test::error_of([] { attempt::ExitRecord::parse("version=2\n.\n"); }), "later version");
}
