// What must hold for any input to the parsers that we wrote. $TRAINCTL_FUZZ_TARGET picks one of `targets`, for
// driver.cpp or libFuzzer to drive. An exception that the product would not expect ends the run, as a crash does.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "attempt/records.hpp"
#include "base/text.hpp"
#include "diagnose/diagnose.hpp"
#include "executors/slurm/answers.hpp"
#include "job/job_row.hpp"
#include "jobfile/job_file.hpp"
#include "jobfile/job_schema.hpp"
#include "jobfile/settings_file.hpp"
#include "logs/excerpt.hpp"
#include "logs/lines.hpp"
#include "logs/mask.hpp"
#include "logs/progress.hpp"
#include "protocol/messages.hpp"
#include "settings/rewrite.hpp"
#include "settings/sweep.hpp"

#define HOLDS(...) ((__VA_ARGS__) ? void() : broken(#__VA_ARGS__, __LINE__))

namespace trainctl {
namespace {

[[noreturn]] void broken(const char* property, int line) {
  std::fprintf(stderr, "targets.cpp:%d: this does not hold: %s\n", line, property);
  std::abort();
}

/// Nothing, if `parse` refuses its input in the way that its contract gives.
template <typename Refusal, typename Parse>
auto accepted(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

void fuzz_log(const std::string& text) {
  for (const auto& line : logs::read_lines(text)) HOLDS(line.text.find_first_of("\r\n\x1b") == std::string::npos);
  const auto end = logs::last_part(text, 200, 3);
  HOLDS(end.size() <= 200 && text.ends_with(end));
  HOLDS(logs::without_repeats(text).size() <= text.size() + 1);
  const std::array<Exit, 3> exits{{{.code = 1}, {.signal = SIGABRT}, {.code = 137}}};
  const auto found = diagnose::diagnose(text, exits.at(text.size() % 3), {.in_order = text.size() % 2 == 0});
  HOLDS(found.cause != Cause::none && !found.summary.empty() && !contains(found.evidence, "\n"));
  HOLDS(diagnose::diagnose(text, {.code = 0}).cause == Cause::none);
  if (const auto line = diagnose::find_fatal_line(text)) HOLDS(!line->empty());
  if (const auto error = diagnose::find_last_error(text)) HOLDS(error->cause != Cause::none);
}

void fuzz_progress(const std::string& text) {
  const auto position_after = [&](std::size_t piece) {
    logs::ProgressTracker tracker;
    for (std::size_t at = 0; at < text.size(); at += piece) tracker.feed(std::string_view(text).substr(at, piece));
    tracker.flush();
    return tracker.position();
  };
  const auto whole = position_after(text.size());
  const auto pieces = position_after(7);
  HOLDS(whole.step == pieces.step && whole.total == pieces.total && whole.fraction == pieces.fraction);
  HOLDS(whole.fraction.value_or(0) >= 0 && whole.fraction.value_or(0) <= 1);
  for (const auto& number : {whole.epoch, whole.rate, whole.left})
    HOLDS(std::isfinite(number.value_or(0)) && number.value_or(0) >= 0);
}

/// Whatever surrounds a secret, it is masked.
void fuzz_mask(const std::string& text) {
  const auto secret = strf("Zq{}x{}", 7 * 1234567, "Kw9TfB");
  if (contains(text, secret)) return;
  HOLDS(!contains(logs::mask_values(text + secret + text, {{"HF_TOKEN", secret}}), secret));
  HOLDS(!contains(logs::mask_secrets(strf("{0}\nx --api-key={1}\n{0}", text, secret)), secret));
  std::vector<logs::Assignment> found;
  const auto masked = logs::mask_assignments(text, found);
  HOLDS(masked == text || contains(masked, "***"));
  logs::mask_environment_dumps(logs::mask_values(text, found));
}

constexpr const char* hostile = "$(touch x) `y` 'z\" \\;";

settings::Values hostile_values() {
  settings::Values values;
  for (const auto& name : jobfile::standard_placeholders()) values[name] = hostile;
  return values;
}

/// Each placeholder becomes a reference to its variable, at a place where bash expands that without splitting it.
void fuzz_shell(const std::string& script) {
  const auto references_in = [](const std::string& text) {
    std::size_t end = 0;
    std::size_t count = 0;
    jobfile::scan_shell(text, [&](const jobfile::ShellPiece& piece) {
      HOLDS(piece.offset >= end && !piece.text.empty());
      end = piece.offset + piece.text.size();
      if (piece.text.starts_with("${TRAINCTL_") && piece.quoting == jobfile::Quoting::expanding) ++count;
    });
    return count;
  };
  const auto before = references_in(script);
  const auto places = jobfile::find_shell_placeholders(script);
  // Nothing expands in a quoted here-document, where the value itself is the text.
  if (std::ranges::count(places, jobfile::Quoting::verbatim, &jobfile::Placeholder::quoting) > 0) return;
  const auto filled = settings::fill_script(script, hostile_values());
  HOLDS(contains(script, "touch") || !contains(filled, "touch"));
  HOLDS(references_in(filled) == before + places.size());
}

/// Every path leads to `file`, and every path of a copy to `copy`.
settings::Survey survey_of(const Spec& spec, const std::string& file, const std::string& copy = "",
                           settings::Cells cells = {}) {
  static const auto table = std::make_shared<settings::KnobTable>(settings::built_in_knobs());
  const auto read = [=](const std::string& path) {
    return std::optional(settings::File{path, path.starts_with("/copies/") ? copy : file});
  };
  return settings::survey(spec, {table, spec.env, read, {}, std::move(cells)});
}

constexpr std::int64_t new_batch = 7919;

settings::Rewrite rewritten(const Spec& spec, const settings::Survey& survey, const settings::Requested& requested) {
  return settings::rewrite(
      spec, survey, requested, hostile_values(),
      [](const auto&, const settings::Document& document) { return "/copies" + document.file.path; });
}

/// For the changes that no property describes: they must not crash, nor put a value into the script.
void rewrite_everything(const Spec& spec, const settings::Survey& survey) {
  for (const bool cpu_mode : {false, true}) {
    const settings::Requested requested{{{Setting::batch_size, 2},
                                         {Setting::grad_accum, 32},
                                         {Setting::workers, 0},
                                         {Setting::precision, Precision::fp16},
                                         {Setting::device, std::string(hostile)}},
                                        2,
                                        cpu_mode ? 0 : 1,
                                        cpu_mode,
                                        true,
                                        true};
    const auto script = rewritten(spec, survey, requested).filled.command.words.at(0);
    HOLDS(mentions_any(spec.command.words[0], {"touch", "<<"}) || !contains(script, "touch"));
  }
}

bool changed_in_batch_alone(const settings::Entries& before, const settings::Entries& after) {
  return std::ranges::equal(before, after, [](const settings::Entry& old, const settings::Entry& now) {
    return old.key == now.key && (old.value == now.value || contains(now.value, std::to_string(new_batch)));
  });
}

bool is_given(const settings::Survey& survey) {
  const auto location = survey.locations.find(Setting::batch_size);
  return location != survey.locations.end() && !location->second.entries.empty() && location->second.to_add.empty();
}

void fuzz_command(const std::string& script) {
  const Spec spec{.command = {{script}, true}, .workdir = "/w"};
  const auto survey = survey_of(spec, "");
  rewrite_everything(spec, survey);
  if (jobfile::replace_placeholders(script, [](const auto&) { return ""; }) != script) return;
  HOLDS(rewritten(spec, survey, {}).filled.command == spec.command);
  const auto result = rewritten(spec, survey, {.values = {{Setting::batch_size, new_batch}}});
  if (!is_given(survey) || !result.added.empty()) return;
  const auto& [command, variables] = result.filled;
  const auto after = survey_of({.command = command, .workdir = "/w", .env = variables}, "");
  HOLDS(std::ranges::any_of(after.programs.at(survey.trainer.value_or(0)).entries,
                            [](const settings::Entry& entry) { return entry.number() == new_batch; }));
  HOLDS(std::ranges::equal(survey.programs, after.programs, [](const auto& old, const auto& now) {
    return changed_in_batch_alone(old.entries, now.entries);
  }));
}

/// The first line is the file's extension.
void fuzz_config(const std::string& text) {
  const auto name = "c." + text.substr(0, text.find('\n'));
  const auto file = text.substr(text.find('\n') + 1);
  const auto format = settings::format_of(name);
  if (!format && name != "c.py") return;
  const Spec spec{.command = {{"python", "train.py", "--config", name}}, .workdir = "/w"};
  const auto survey = survey_of(spec, file);
  rewrite_everything(spec, survey);
  HOLDS(rewritten(spec, survey, {}).files.empty());
  const auto copies = rewritten(spec, survey, {.values = {{Setting::batch_size, new_batch}}}).files;
  if (!format || !is_given(survey) || copies.size() != 1 || !survey.programs.at(0).totals.empty()) return;
  // A merged key that is overridden moves, so the keys are compared in the order of their names.
  const auto entries_in = [&](const std::string& content) {
    auto entries = settings::entries_of({{name, content}, *format});
    std::ranges::stable_sort(entries, {}, &settings::Entry::key);
    return entries;
  };
  HOLDS(changed_in_batch_alone(entries_in(file), entries_in(copies[0].text)));
  settings::with_users_values(copies[0], copies[0].text + "\n");
}

/// A form feed ends a cell, and one that begins with a comment is tagged `parameters`.
void fuzz_notebook(const std::string& text) {
  settings::Cells cells;
  for (const auto& source : split(text, '\f')) cells.push_back({cells.size(), source, source.starts_with('#')});
  Spec spec{.command = {{"papermill", "a.ipynb"}}, .workdir = "/w", .notebook = Notebook{.path = "/w/a.ipynb"}};
  const auto survey = survey_of(spec, "", "", cells);
  rewrite_everything(spec, survey);
  HOLDS(rewritten(spec, survey, {}).notebook.sources.empty());
  auto changed = cells;
  for (const auto& [index, source] :
       rewritten(spec, survey, {.values = {{Setting::batch_size, new_batch}}}).notebook.sources)
    changed.at(index).source = source;
  HOLDS(changed_in_batch_alone(settings::notebook_entries({}, cells), settings::notebook_entries({}, changed)));
  spec.notebook = {.parameters = {{"batch_size", "64"}, {"device", "\"cuda\""}}};
  rewrite_everything(spec, survey_of(spec, "", "", cells));
}

/// The daemon must read what the client accepted as the same job, and so must the next daemon what that one stored.
void fuzz_job(const std::string& text) {
  accepted<Error>([&] { return jobfile::parse_settings("settings.yaml", text); });
  const auto spec = accepted<Error>([&] {
    jobfile::SpecBuilder builder({}, "/here", "/home/me");
    builder.apply_file("job.yaml", text);
    return builder.finish();
  });
  if (!spec) return;
  for (const auto& job : {*spec, settings::first_member_of(*spec)})
    HOLDS(jobfile::spec_from_json(decode(encode(jobfile::job_document(job))), {}) == job);
}

void fuzz_units(const std::string& text) {
  if (const auto size = parse_size(text)) {
    HOLDS(*size >= 0 && std::abs(parse_size(format_size(*size)).value_or(-1) - *size) <= *size / 100);
    HOLDS(parse_size(std::to_string(*size)) == size);
  }
  if (const auto time = parse_duration(text)) {
    HOLDS(time->count() >= 0 && parse_duration(strf("{}ms", time->count())) == time);
    HOLDS(std::chrono::abs(parse_duration(format_duration(*time)).value_or(Millis(-1)) - *time) <= *time / 20);
  }
}

void fuzz_request(const std::string& line) {
  protocol::Request request;
  std::string answer;
  try {
    protocol::read_request(line, request);
    answer = protocol::result_line(request.id.value_or(Json()), request.params);
    HOLDS(protocol::read_result(answer) == request.params);
  } catch (const protocol::BadRequest& error) {
    answer = protocol::error_line(request.id.value_or(Json()), error);
    HOLDS(decode(answer).at("error").at("message") == error.what());
  }
  HOLDS(answer.find('\n') == answer.size() - 1 && Json::accept(answer));
  const Json bytes{line, {{"$bytes", line}}};
  HOLDS(decode(encode(bytes)) == bytes);
}

template <typename Record>
void check_record(const std::string& text) {
  if (const auto record = accepted<std::runtime_error>([&] { return Record::parse(text); }))
    HOLDS(Record::parse(record->serialize()).serialize() == record->serialize());
}

void fuzz_record(const std::string& text) {
  check_record<attempt::LaunchRecord>(text);
  check_record<attempt::StartRecord>(text);
  check_record<attempt::ExitRecord>(text);
  const auto whole = attempt::LaunchRecord{.arguments = {text, text}}.serialize();
  HOLDS(attempt::LaunchRecord::parse(whole).arguments == std::vector{text, text});
  const auto cut = whole.substr(0, whole.size() - 2 - (text.size() * 31 % (whole.size() - 2)));
  HOLDS(!accepted<std::runtime_error>([&] { return attempt::LaunchRecord::parse(cut); }));
}

void fuzz_row(const std::string& text) {
  const auto job_rows = read_rows(text);
  HOLDS(std::ranges::is_sorted(job_rows, {}, &JobRow::id));
  for (const auto& job_row : job_rows) HOLDS(row_line(read_rows(row_line(job_row)).at(0)) == row_line(job_row));
  const auto read = read_rows(row_line({.name = text, .values = text, .warnings = 3, .reason = text}));
  HOLDS(read.size() == 1 && read[0].name == text && read[0].values == text && read[0].reason == text);
  HOLDS(read[0].warnings == 3);
}

void fuzz_slurm(const std::string& text) {
  namespace slurm = executors::slurm;
  HOLDS(slurm::read_job_id(text).value_or(1) > 0 && slurm::read_job_id(text + "\n42;cluster\n") == 42);
  HOLDS(!contains(slurm::in_brief(text), "\n") && slurm::in_brief(text).size() < 1100);
  const auto listed = slurm::read_queue(text + "\n42|RUNNING|n1|None|/a|b");
  HOLDS(!listed.empty() && listed.back().id == 42 && listed.back().script == "/a|b");
  HOLDS(!slurm::conclude({.output = text}, listed[0], {}, "/state").exit.succeeded());
}

using Target = void (*)(const std::string&);
constexpr std::array<std::pair<std::string_view, Target>, 13> targets{{
    {"log", fuzz_log},
    {"progress", fuzz_progress},
    {"mask", fuzz_mask},
    {"shell", fuzz_shell},
    {"command", fuzz_command},
    {"config", fuzz_config},
    {"notebook", fuzz_notebook},
    {"job", fuzz_job},
    {"units", fuzz_units},
    {"request", fuzz_request},
    {"record", fuzz_record},
    {"brief", fuzz_row},
    {"slurm", fuzz_slurm},
}};

Target chosen_target() {
  const char* wanted = std::getenv("TRAINCTL_FUZZ_TARGET");
  std::vector<std::string> known;
  for (const auto& [name, target] : targets) {
    if (wanted != nullptr && name == wanted) return target;
    known.emplace_back(name);
  }
  std::fprintf(stderr, "set TRAINCTL_FUZZ_TARGET to one of: %s\n", join(known, " ").c_str());
  std::_Exit(2);
}

}  // namespace
}  // namespace trainctl

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto target = trainctl::chosen_target();
  target({data, size});
  return 0;
}
