#include "base/units.hpp"

#include "base/signals.hpp"
#include "support/test.hpp"

using namespace trainctl;
using namespace std::chrono_literals;

TEST_CASE("sizes are read as people write them") {
  for (const char* text : {"8G", "8 GB", "8GiB", "8gi", " 8192 MB ", "8589934592", "8.0g"}) {
    INFO(text);
    CHECK(parse_size(text) == 8 * gib);
  }
  CHECK(parse_size("1.5K") == 1536);
  CHECK(parse_size("192. MiB") == 192 * mib);
  for (const char* text : {"", "G", "-1G", "1,5G", "8 GX", "1e9", "1.2.3G", "99999999P", "8 G B"}) {
    INFO(text);
    CHECK_FALSE(parse_size(text));
  }
}

TEST_CASE("durations are read as people write them") {
  for (const char* text : {"1h30m", "90m", "1.5h", "5400", "1 hour 30 mins", "1:30:00", "1H 30M"}) {
    INFO(text);
    CHECK(parse_duration(text) == Millis(90min));
  }
  CHECK(parse_duration("250ms") == 250ms);
  CHECK(parse_duration("0") == 0ms);
  for (const char* text : {"", "h", "1h30", "1:30", "-5s", "5 parsecs", "9999999d"}) {
    INFO(text);
    CHECK_FALSE(parse_duration(text));
  }
}

TEST_CASE("sizes, durations and times are shown") {
  CHECK(format_size(7960118784) == "7.41 GiB");
  CHECK(format_size(100 * mib) == "100 MiB");
  CHECK(format_size(1) == "1 byte");
  CHECK(format_duration(10s) == "10s");
  CHECK(format_duration(2500ms) == "2.5s");
  CHECK(format_duration(90min) == "1h30m");
  CHECK(format_duration(48h) == "2d");
  const Time time(1767323045008ms);
  CHECK(format_time(time) == "2026-01-02T03:04:05.008Z");
  CHECK(parse_time("2026-01-02T03:04:05.008Z") == time);
}

TEST_CASE("signals go by name or number") {
  CHECK(parse_signal("sigint") == 2);
  CHECK(parse_signal("TERM") == 15);
  CHECK(parse_signal("9") == 9);
  CHECK_FALSE(parse_signal("0"));
  CHECK_FALSE(parse_signal("SIGNAL"));
  CHECK(signal_name(6) == "SIGABRT");
}

TEST_CASE("text is shortened between characters") { CHECK(shorten("aé→b", 4) == "aé…"); }
