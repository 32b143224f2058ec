// Stands in for libFuzzer, which GCC lacks: `fuzz RUNS SEED FILE...` tries the files, and then RUNS mutations of them.
// The input that is being tried is in the file `input`, which is left behind by a failure.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <random>
#include <vector>

#include "base/text.hpp"
#include "os/file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size);  // NOLINT(readability-identifier-naming)

namespace {

using namespace trainctl;

constexpr std::size_t longest_input = 8192;
constexpr unsigned seconds_for_one = 120;

class Mutator {
 public:
  Mutator(std::vector<std::string> samples, std::int64_t seed)
      : samples_(std::move(samples)), random_(static_cast<std::uint64_t>(seed)) {}

  std::string next() {
    auto text = any_of(samples_);
    for (auto count = 1 + below(1 + below(8)); count > 0; --count) {
      const auto at = below(text.size() + 1);
      text.replace(at, below(2) == 0 ? 0 : below(1 + below(24)), fragment(text));
    }
    return text.substr(0, longest_input);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  const std::string& any_of(const std::vector<std::string>& texts) { return texts[below(texts.size())]; }

  std::string part_of(const std::string& text, std::size_t longest) {
    const auto at = below(text.size() + 1);
    return text.substr(at, 1 + below(longest));
  }

  std::string fragment(const std::string& text) {
    static const auto words = split(
        "\n@\r@ @\t@\"@'@\\@`@$(@${@(@)@[@]@{@}@,@: @=@#@;@|@<<E\n@-@--@.@/@&a @*a@0@-1@1e999@nan@9223372036854775807@"
        "999999999999999@{name}@\x1b[0m@\xC2\xA0@\xE2\x96",
        '@');
    switch (below(6)) {
      case 0: return "";
      case 1: return {static_cast<char>(below(256))};
      case 2: return part_of(any_of(samples_), 60);
      case 3: {
        const auto part = part_of(text, 8);
        return join(std::vector(1 + below(1 + below(60)), part), "");
      }
      default: return any_of(words);
    }
  }

  std::vector<std::string> samples_;
  std::mt19937_64 random_;
};

void try_input(const std::string& input, int record) {
  if (::ftruncate(record, static_cast<off_t>(os::write_at(record, 0, input))) != 0) os::throw_errno("write", "input");
  ::alarm(seconds_for_one);
  LLVMFuzzerTestOneInput(input.data(), input.size());
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): the runtime names it, and aborts.
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto runs = arguments.size() < 3 ? std::nullopt : parse_integer(arguments[0]);
  const auto seed = runs ? parse_integer(arguments[1]) : std::nullopt;
  if (!runs || !seed) {
    std::fputs("Usage: TRAINCTL_FUZZ_TARGET=NAME fuzz RUNS SEED FILE...\n", stderr);
    return 2;
  }
  std::vector<std::string> samples(arguments.begin() + 2, arguments.end());
  for (auto& sample : samples) {
    auto text = os::try_read_file(sample);
    if (!text) os::throw_errno("read", sample);
    sample = std::move(*text);
  }
  const auto record = os::open_file("input", O_WRONLY | O_CREAT);
  for (const auto& sample : samples) try_input(sample, record.get());
  Mutator mutator(std::move(samples), *seed);
  for (std::int64_t run = 0; run < *runs; ++run) try_input(mutator.next(), record.get());
  ::unlink("input");
  return 0;
}
