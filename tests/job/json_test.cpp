#include "base/json.hpp"

#include <nlohmann/json.hpp>

#include "job/job_json.hpp"
#include "support/test.hpp"

using namespace trainctl;

TEST_CASE("any bytes survive encoding, and are replaced for display") {
  for (const char* bytes : {"caf\xE9", "half \xE2\x82", "\xED\xA0\x80", "\xC0\xAF", "\xF4\x90\x80\x80", "fine → 😀"}) {
    const Json value{{"list", {bytes}}};
    CHECK(decode(encode(value)) == value);
    CHECK(Json::accept(to_display_json(value)));
  }
  CHECK(encode("caf\xE9") == R"({"$bytes":"636166e9"})");
  CHECK(to_display_json("caf\xE9") == "\"caf\xEF\xBF\xBD\"");
}

TEST_CASE("a map that only looks like wrapped bytes stays a map") {
  for (const char* text : {"41", "no digits", "caf\xE9"}) {
    const Json value{{"$bytes", text}};
    CHECK(decode(encode(value)) == value);
  }
}

TEST_CASE("decoding refuses what is not sane JSON") {
  CHECK_CONTAINS(test::error_of([] { decode(std::string(1'000'000, '[')); }), "nested");
  CHECK_CONTAINS(test::error_of([] { decode("{oops"); }), "not valid JSON");
  CHECK_CONTAINS(test::error_of([] { decode("1e999"); }), "too large");
  CHECK_CONTAINS(test::error_of([] { decode(R"({"$bytes":"xy"})"); }), "hexadecimal");
  CHECK(decode('"' + std::string(100, '[') + '"').is_string());
}

TEST_CASE("a stored job keeps what clients are not shown") {
  Job job{.id = 7,
          .name = "caf\xE9",
          .state = State::running,
          .next = {.values = {{Setting::batch_size, 8}}},
          .cancel = Urgency::now};
  job.attempts.push_back({.number = 1,
                          .token = "abc",
                          .exit = Exit{.signal = 6},
                          .diagnosis = Diagnosis{.cause = Cause::gpu_fault, .useless = {Remedy::retry}},
                          .remedy = Remedy::cpu_mode});
  job.attempts.push_back({.number = 2});

  const Job stored = decode_job(encode_job(job));
  CHECK(encode_job(stored) == encode_job(job));
  CHECK(stored.cancel == Urgency::now);
  CHECK(stored.attempts[0].diagnosis->useless == std::vector{Remedy::retry});
  CHECK_FALSE(stored.attempts[1].exit);
  CHECK_FALSE(stored.attempts[1].diagnosis);

  const Json shown = job_to_json(job);
  CHECK(shown["attempts"][0]["signal"] == 6);
  CHECK(shown["attempts"][0].at("exit_code").is_null());
  CHECK(shown["attempts"][1].at("cause").is_null());
  CHECK_FALSE(shown["attempts"][0].contains("token"));
}
