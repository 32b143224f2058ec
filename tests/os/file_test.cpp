#include "os/file.hpp"

#include <array>
#include <future>

#include "support/test.hpp"

using namespace trainctl;

TEST_CASE("threads that replace one file at once all succeed, and each reads it whole") {
  const test::TempFolder folder;
  const auto path = folder.path() + "/file";
  const auto write_often = [&](char letter) {
    for (int round = 0; round < 300; ++round) {
      os::replace_file(path, std::string(10'000, letter));
      const auto text = os::try_read_file(path).value_or("?");
      if (text != std::string(10'000, text[0])) return false;
    }
    return true;
  };
  std::array writers{std::async(std::launch::async, write_often, 'a'),
                     std::async(std::launch::async, write_often, 'b')};
  for (auto& writer : writers) CHECK(writer.get());
  CHECK(os::list_folder(folder.path()) == std::vector<std::string>{"file"});
}

TEST_CASE("a replacement that fails leaves no draft, and touches no neighbour") {
  const test::TempFolder folder;
  folder.write("taken/inner", "");
  folder.write("taken.new", "the user's");
  CHECK_THROWS(os::replace_file(folder.path() + "/taken", "text"));
  CHECK(os::list_folder(folder.path()).size() == 2);
  CHECK(os::try_read_file(folder.path() + "/taken.new") == "the user's");
}
