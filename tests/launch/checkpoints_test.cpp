#include "launch/checkpoints.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "launch/completeness.hpp"
#include "support/test.hpp"

using namespace trainctl;
using namespace std::string_literals;
using Paths = std::vector<std::string>;

namespace {

constexpr std::int64_t second = 1'000'000'000;

struct Folder : test::TempFolder {
  void write_at(std::int64_t seconds, const std::string& name, const std::string& content = "x") const {
    write(name, content);
    const std::array<timespec, 2> times{{{seconds, 0}, {seconds, 0}}};
    ::utimensat(AT_FDCWD, (*this / name).c_str(), times.data(), 0);
  }

  /// Of an attempt from second 10 to 20.
  [[nodiscard]] Paths found(const std::string& glob, const std::string& marker = "", const Paths& shared = {}) const {
    Paths names;
    for (const auto& checkpoint :
         launch::find_checkpoints({{{*this / glob}, shared, 10 * second, 20 * second}}, marker).complete) {
      names.push_back(checkpoint.path.substr(path().size() + 1));
    }
    return names;
  }
};

}  // namespace

TEST_CASE("only what an attempt wrote is its checkpoint, newest first") {
  const Folder folder;
  folder.write_at(9, "earlier.pt");
  folder.write_at(11, "z.pt");
  folder.write_at(12, "step-9.pt");
  folder.write_at(12, "step-10.pt");
  folder.write_at(13, "a/b/deep.pt");
  folder.write_at(14, "next.tmp.pt");
  folder.write_at(21, "later.pt");
  CHECK(folder.found("*.pt") == Paths{"step-10.pt", "step-9.pt", "z.pt"});
  CHECK(folder.found("**/*.pt").at(0) == "a/b/deep.pt");
  CHECK(folder.found("*.pt", "", {folder / "**/step-*"}) == Paths{"z.pt"});
}

TEST_CASE("a folder is complete with its marker, or else with the files of the one before") {
  const Folder folder;
  folder.write_at(11, "c-1/model.bin");
  folder.write_at(11, "c-1/state.json", "{}");
  folder.write_at(12, "c-2/model.bin");
  CHECK(folder.found("c-*", "state.json") == Paths{"c-1"});
  CHECK(folder.found("c-*") == Paths{"c-1"});
  folder.write_at(12, "c-2/state.json", "{\"step\": ");
  CHECK(folder.found("c-*") == Paths{"c-1"});
  folder.write_at(12, "c-2/state.json", "{}");
  CHECK(folder.found("c-*", "state.json") == Paths{"c-2", "c-1"});
}

TEST_CASE("a file of a known format is incomplete wherever it was cut off") {
  const test::TempFolder folder;
  const std::string header = R"({"w":{"data_offsets":[0,4]},"__metadata__":{}})";
  const auto hdf5 =
      "\x89HDF\r\n\x1a\n"s + std::string(5, '\0') + "\x08" + std::string(26, '\0') + "\x40" + std::string(23, '\0');
  for (const auto& [name, content] : std::map<std::string, std::string>{
           {"zip.pt", "PK\x03\x04payloadPK\x05\x06"s + std::string(18, '\0')},
           {"a.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header + "data"},
           {"a.h5", hdf5},
           {"a.pkl", "\x80\x04\x95 payload."},
           {"a.json", "{\"step\": 12}"}}) {
    INFO(name);
    folder.write(name, content);
    CHECK(launch::is_complete(folder / name, ""));
    for (std::size_t length = 0; length < content.size(); ++length) {
      folder.write(name, content.substr(0, length));
      CHECK_FALSE(launch::is_complete(folder / name, ""));
    }
  }
}

TEST_CASE("Trainer's saved batch size is corrected for the new one") {
  const test::TempFolder folder;
  folder.write("c/trainer_state.json", "{\n  \"train_batch_size\": 32,\n  \"x\": 1\n}");
  const Checkpoint on_two_gpus{folder / "c", 0, 16};
  CHECK_FALSE(launch::correction_for(on_two_gpus, {.values = {{Setting::batch_size, 16}}}));
  CHECK(launch::correction_for(on_two_gpus, {.values = {{Setting::batch_size, 4}}})
            .value_or(settings::ChangedFile{})
            .text == "{\n  \"train_batch_size\": 8,\n  \"x\": 1\n}");
}

TEST_CASE("where a framework's folder shows two runs at once, neither is taken for the job's") {
  const Folder folder;
  const std::vector<Writes> writes{
      {.globs = {folder / "*/*/checkpoints/*.ckpt"}, .from = 10 * second, .to = 20 * second, .by_framework = true}};
  folder.write_at(5, "logs/version_0/checkpoints/old.ckpt");
  folder.write_at(15, "logs/version_1/checkpoints/a.ckpt");
  folder.write_at(15, "data/cache/x");
  CHECK(launch::find_checkpoints(writes, "").complete.size() == 1);
  folder.write_at(11, "logs/version_2/hparams.yaml");
  CHECK(launch::find_checkpoints(writes, "").complete.empty());
}
