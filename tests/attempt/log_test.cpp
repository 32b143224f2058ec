#include "attempt/log.hpp"

#include <random>

#include "support/test.hpp"

using namespace trainctl;

namespace {

std::string numbered_lines(std::size_t size) {
  std::string text;
  for (int i = 0; text.size() < size; ++i) text += strf("line {}\n", i);
  text.resize(size);
  return text;
}

std::string drain(attempt::LogReader& reader) {
  std::string text;
  for (auto piece = reader.read(); !piece.empty(); piece = reader.read()) text += piece;
  return text;
}

/// Writes in pieces of random size, and returns what a reader who keeps up has seen.
std::string write_and_follow(const std::string& path, std::int64_t limit, std::string_view output) {
  std::mt19937 random(1);
  attempt::LogWriter writer(path, limit);
  attempt::LogReader reader(path);
  std::string seen;
  while (!output.empty()) {
    const auto piece = output.substr(0, 1 + (random() % 20'000));
    writer.append(piece);
    output.remove_prefix(piece.size());
    seen += drain(reader);
  }
  return seen;
}

}  // namespace

TEST_CASE("output within the limit is kept byte for byte") {
  for (const std::size_t size : {0, 49'999, 50'000, 50'001, 100'000}) {
    const test::TempFolder folder;
    const auto output = numbered_lines(size);
    INFO(size);
    CHECK(write_and_follow(folder / "log", 100'000, output) == output);
    CHECK(attempt::finish_log(folder / "log") == 0);
    CHECK(folder.read("log") == output);
    CHECK(os::list_folder(folder.path()).size() == 1);
  }
}

TEST_CASE("beyond the limit the beginning and the end are kept") {
  const test::TempFolder folder;
  const auto output = numbered_lines(1'000'000);
  CHECK(write_and_follow(folder / "log", 100'000, output) == output);

  attempt::LogReader late(folder / "log");
  const auto live = drain(late);
  CHECK(live.starts_with(output.substr(0, 50'000) + "\n[trainctl: 900000 bytes of output are left out"));
  CHECK(live.ends_with(output.substr(950'000)));

  attempt::LogReader tail(folder / "log");
  tail.skip_to_last(10);
  CHECK(drain(tail) == output.substr(999'990));

  CHECK(attempt::finish_log(folder / "log") == 900'100);
  CHECK(drain(late).empty());
  const auto kept = folder.read("log");
  CHECK(kept.size() <= 100'000);
  CHECK(kept.starts_with(output.substr(0, 50'000) + "\n[trainctl: 900100 bytes"));
  CHECK(kept.ends_with("]\n" + output.substr(950'100)));
}
