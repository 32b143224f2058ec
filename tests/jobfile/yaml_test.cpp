#include "jobfile/yaml.hpp"

#include "support/test.hpp"

using namespace trainctl;
using jobfile::parse_yaml;

namespace {

std::string value_in(const std::string& text) { return parse_yaml(text).children.at(0).text; }

std::string yaml_problem(const std::string& text) {
  try {
    parse_yaml(text);
  } catch (const jobfile::Invalid& error) {
    return strf("{}: {}", error.line(), error.what());
  }
  return "(accepted)";
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit & 0xFFU);
    bytes += static_cast<char>(big_endian ? unit & 0xFFU : unit >> 8U);
  }
  return bytes;
}

}  // namespace

TEST_CASE("files are read as people save them") {
  CHECK(parse_yaml("\xEF\xBB\xBF"
                   "a: x\r\n")
            .children.at(0)
            .key == "a");
  CHECK(value_in("a: |\r\n  one\r\n  two\r\n") == "one\ntwo\n");
  CHECK(parse_yaml("a: 1\rb: 2\r").children.size() == 2);
  CHECK(value_in("a: caf\xE9") == "caf\xE9");
  for (const bool big_endian : {false, true}) {
    CHECK(value_in(utf16(u"\uFEFFa: é😀\r\n", big_endian)) == "é😀");
    CHECK_CONTAINS(test::error_of([&] { parse_yaml(utf16(u"a: é", big_endian)); }), "needs a byte-order mark");
    CHECK_CONTAINS(test::error_of([&] { parse_yaml(utf16(u"\uFEFFa: \xD83Dz", big_endian)); }), "not valid UTF-16");
  }
  CHECK(value_in("{\n\t\"a\": \"\\ud83d\\ude00 \\\\ud83d \\u00e9\\/\"\n}") == "😀 \\ud83d é/");
  CHECK(value_in("---\na: 1\n...\n") == "1");
}

TEST_CASE("values keep their written text") {
  for (const std::string text : {"1e-4", "007", "yes", "null", "~", "1.10", "{batch_size}"}) {
    CHECK(value_in("a: " + text) == text);
    CHECK(parse_yaml("[x, " + text + "]").children.at(1).text == text);
  }
  CHECK(value_in("a:\nnull: 1").empty());
}

TEST_CASE("aliases and merges are expanded") {
  const auto merged = parse_yaml("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}").children.at(1);
  REQUIRE(merged.children.size() == 2);
  CHECK(merged.children[0].text == "3");
  CHECK(merged.children[1].key == "x");
}

TEST_CASE("what YAML would misread is refused with its line") {
  CHECK_CONTAINS(yaml_problem("a: 1\nb: \"open\nc: 2\n"), "2: this quote is never closed");
  CHECK_CONTAINS(yaml_problem("a: 1\n---\nb: 2\n"), "2: a second document");
  CHECK_CONTAINS(yaml_problem("a:\n\xC2\xA0\xC2\xA0"
                              "b: 1\n"),
                 "2: this line is indented with a no-break space");
  CHECK_CONTAINS(yaml_problem("a:\n\tb: 1\n"), "tabs");
  CHECK_CONTAINS(yaml_problem("a: 1\nb: !grep x\n"), "2: YAML tags");
  CHECK_CONTAINS(yaml_problem("a: echo b: c\n"), "quotes");
  CHECK_CONTAINS(yaml_problem(std::string("a: 1\nbb: \0", 10)), "2: this is not a text file");
  CHECK_CONTAINS(yaml_problem(","), "stray comma");
  CHECK_CONTAINS(yaml_problem("a: &x [*x]"), "contains it");
}

TEST_CASE("the limits hold") {
  CHECK(yaml_problem(std::string(32, '[') + std::string(32, ']')) == "(accepted)");
  CHECK_CONTAINS(yaml_problem(std::string(33, '[') + std::string(33, ']')), "limit of 32");
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) bomb += strf("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  CHECK_CONTAINS(yaml_problem(bomb), "100,000");
}

TEST_CASE("commas in a text are not values, wherever a trial reading cuts it") {
  const std::string commas(160'000, ',');
  CHECK(value_in("a: 'x" + commas + "'") == "x" + commas);
  CHECK(value_in(R"({"a": ")" + commas + R"("})") == commas);
  CHECK(parse_yaml("#" + std::string(149'999, ',') + "\na: 1\nb,c: 2").children.size() == 2);
}

TEST_CASE("a no-break space after a key is a space") {
  const auto document = parse_yaml("a:\u00A0x\u00A0y\nb:\n  - c-d:\u00A0 1\n");
  CHECK(document.children.at(0).text == "x\u00A0y");
  CHECK(document.children.at(1).children.at(0).children.at(0).text == "1");
  CHECK_CONTAINS(yaml_problem("// exported\n{\n  \"a\": 1\n}"), "a comment begins with #");
}
