#include "settings/rewrite.hpp"
#include "support/test.hpp"

using namespace trainctl;

namespace {

/// A cell that starts with "# parameters" has that tag.
struct Book {
  explicit Book(const std::vector<std::string>& sources, std::map<std::string, std::string> parameters = {})
      : spec{.command = {{"papermill", "a.ipynb"}}, .notebook = Notebook{"/w/a.ipynb", std::move(parameters)}} {
    settings::SurveyInputs inputs{std::make_shared<settings::KnobTable>(settings::built_in_knobs())};
    for (const auto& source : sources)
      inputs.cells.push_back({inputs.cells.size(), source, source.starts_with("# parameters")});
    survey = settings::survey(spec, std::move(inputs));
  }

  [[nodiscard]] std::string value(Setting setting = Setting::batch_size) const {
    return survey.knobs.has(setting) ? survey.knobs.found.at(setting).value : "none";
  }

  [[nodiscard]] settings::NotebookChanges with(const settings::Requested& requested) const {
    return settings::rewrite(spec, survey, requested, {{"job_id", "7"}, {"name", "12"}}, {}).notebook;
  }

  Spec spec;
  settings::Survey survey;
};

}  // namespace

TEST_CASE("only a plain assignment at a cell's top level is a knob") {
  for (const char* code :
       {"BATCH_SIZE = 64", "bs: int = 8 * 8  # it's big", "a = 1; batch_size=6_4\r\n",
        "!echo it's (\n%time x\nbatch_size = 64", "%%time\nbatch_size = 64", "batch_size = 64\nbatch = f()"}) {
    INFO(code);
    CHECK(Book({code}).value() == "64");
  }
  for (const char* code :
       {"if x:\n  batch_size = 64", "f(\nbatch_size = 64\n)", "'''\nbatch_size = 64\n'''", "# batch_size = 64",
        "%%writefile a.py\nbatch_size = 64", "batch_size == 64", "batch_size = 64 * n", "if x: a = 1; batch_size = 64",
        "batch = 1\nfor x in y:\n  batch += 1", "batch_size = -1"}) {
    INFO(code);
    CHECK(Book({code}).value() == "none");
  }
}

TEST_CASE("only the values change in a notebook's cells") {
  const Book book({"BATCH_SIZE = 64  # big\nEVAL_BATCH_SIZE = 128; ACCUM = 1", "x = 1",
                   "device = torch.device('cuda:0')\nDTYPE = torch.bfloat16\nUSE_CUDA = True"});
  CHECK(book.with({}).sources.empty());
  CHECK(book.with({.values = {{Setting::batch_size, 8}, {Setting::grad_accum, 8}}, .eval_limit = 8}).sources ==
        std::map<std::size_t, std::string>{{0, "BATCH_SIZE = 8  # big\nEVAL_BATCH_SIZE = 8; ACCUM = 8"}});
  CHECK(book.with({.values = {{Setting::precision, Precision::fp32}, {Setting::device, std::string("cpu")}},
                   .cpu_mode = true})
            .sources.at(2) == "device = torch.device('cpu')\nDTYPE = torch.float32\nUSE_CUDA = False");
}

TEST_CASE("the job's parameters beat the parameters cell, and that the other cells") {
  const std::vector<std::string> cells{"# parameters\nbatch_size = 32", "batch_size = 500\nbs = 3"};
  CHECK(Book(cells).with({.values = {{Setting::batch_size, 8}}}).sources ==
        std::map<std::size_t, std::string>{{0, "# parameters\nbatch_size = 8"}});
  const Book given(cells, {{"batch_size", "16"}, {"run", R"(["{job_id}","{name}","r{job_id}"])"}});
  CHECK(given.value() == "16");
  const auto changes = given.with({.values = {{Setting::batch_size, 8}}});
  CHECK(changes.sources.empty());
  CHECK(changes.parameters == std::map<std::string, std::string>{{"batch_size", "8"}, {"run", R"([7,"12","r7"])"}});
  CHECK_CONTAINS(Book({"bs = 1", "bs = 2"}).survey.knobs.absent.at(Setting::batch_size),
                 "bs in cell 2 is 2; tag the cell");
}

TEST_CASE("without a parameters cell, a parameter replaces the notebook's own first value") {
  const Book book({"BS = 64\nsizes = [\n  1,\n]\nlr = lr * 2", "sizes = 0"},
                  {{"BS", "64"}, {"sizes", R"([true,null,{"a":"b\""}])"}, {"lr", "0.1"}});
  CHECK(book.with({.values = {{Setting::batch_size, 4}}}).sources ==
        std::map<std::size_t, std::string>{{0, "BS = 4\nsizes = [True, None, {\"a\": \"b\\\"\"}]\nlr = lr * 2"}});
}

TEST_CASE("a notebook's switch for bf16 leads to fp16 only beside a switch for that") {
  CHECK(Book({"BF16 = True"}).survey.knobs.lacks_half);
  CHECK_FALSE(Book({"DTYPE = torch.bfloat16"}).survey.knobs.lacks_half);
  const Book both({"BF16 = True\nFP16 = False"});
  CHECK_FALSE(both.survey.knobs.lacks_half);
  CHECK(both.with({.values = {{Setting::precision, Precision::fp16}}}).sources.at(0) == "BF16 = False\nFP16 = True");
}
