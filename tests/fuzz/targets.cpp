// What must hold for any input to the parsers that we wrote. $TRAINCTL_FUZZ_TARGET picks one of `targets`, for
// driver.cpp or libFuzzer to drive. An exception that the product would not expect ends the run, as a crash does.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "attempt/records.hpp"
#include "config/job_file.hpp"
#include "config/job_schema.hpp"
#include "config/settings_file.hpp"
#include "diagnosis/diagnose.hpp"
#include "execution/slurm/answers.hpp"
#include "knobs/rewrite.hpp"
#include "knobs/sweep.hpp"
#include "model/brief.hpp"
#include "model/text.hpp"
#include "output/excerpt.hpp"
#include "output/lines.hpp"
#include "output/mask.hpp"
#include "output/progress.hpp"
#include "protocol/messages.hpp"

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
  for (const auto& line : output::read_lines(text)) HOLDS(line.text.find_first_of("\r\n\x1b") == std::string::npos);
  const auto end = output::last_part(text, 200, 3);
  HOLDS(end.size() <= 200 && text.ends_with(end));
  HOLDS(output::without_repeats(text).size() <= text.size() + 1);
  const std::array<Exit, 3> exits{{{.code = 1}, {.signal = SIGABRT}, {.code = 137}}};
  const auto found = diagnosis::diagnose(text, exits.at(text.size() % 3), {.in_order = text.size() % 2 == 0});
  HOLDS(found.cause != Cause::none && !found.summary.empty() && !contains(found.evidence, "\n"));
  HOLDS(diagnosis::diagnose(text, {.code = 0}).cause == Cause::none);
  if (const auto line = diagnosis::find_fatal_line(text)) HOLDS(!line->empty());
  if (const auto error = diagnosis::find_last_error(text)) HOLDS(error->cause != Cause::none);
}

void fuzz_progress(const std::string& text) {
  const auto position_after = [&](std::size_t piece) {
    output::ProgressTracker tracker;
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
  HOLDS(!contains(output::mask_values(text + secret + text, {{"HF_TOKEN", secret}}), secret));
  HOLDS(!contains(output::mask_secrets(strf("{0}\nx --api-key={1}\n{0}", text, secret)), secret));
  std::vector<output::Assignment> found;
  const auto masked = output::mask_assignments(text, found);
  HOLDS(masked == text || contains(masked, "***"));
  output::mask_environment_dumps(output::mask_values(text, found));
}

constexpr const char* hostile = "$(touch x) `y` 'z\" \\;";

knobs::Values hostile_values() {
  knobs::Values values;
  for (const auto& name : config::standard_placeholders()) values[name] = hostile;
  return values;
}

/// Each placeholder becomes a reference to its variable, at a place where bash expands that without splitting it.
void fuzz_shell(const std::string& script) {
  const auto references_in = [](const std::string& text) {
    std::size_t end = 0;
    std::size_t count = 0;
    config::scan_shell(text, [&](const config::ShellPiece& piece) {
      HOLDS(piece.offset >= end && !piece.text.empty());
      end = piece.offset + piece.text.size();
      if (piece.text.starts_with("${TRAINCTL_") && piece.quoting == config::Quoting::expanding) ++count;
    });
    return count;
  };
  const auto before = references_in(script);
  const auto places = config::find_shell_placeholders(script);
  // Nothing expands in a quoted here-document, where the value itself is the text.
  if (std::ranges::count(places, config::Quoting::verbatim, &config::Placeholder::quoting) > 0) return;
  const auto filled = knobs::fill_script(script, hostile_values());
  HOLDS(contains(script, "touch") || !contains(filled, "touch"));
  HOLDS(references_in(filled) == before + places.size());
}

/// Every path leads to `file`, and every path of a copy to `copy`.
knobs::Survey survey_of(const Spec& spec, const std::string& file, const std::string& copy = "",
                        knobs::Cells cells = {}) {
  static const auto table = std::make_shared<config::KnobTable>(config::built_in_knobs());
  const auto read = [=](const std::string& path) {
    return std::optional(knobs::File{path, path.starts_with("/copies/") ? copy : file});
  };
  return knobs::survey(spec, {table, spec.env, read, {}, std::move(cells)});
}

constexpr std::int64_t new_batch = 7919;

knobs::Rewrite rewritten(const Spec& spec, const knobs::Survey& survey, const knobs::Wish& wish) {
  return knobs::rewrite(spec, survey, wish, hostile_values(),
                        [](const auto&, const knobs::Document& document) { return "/copies" + document.file.path; });
}

/// For the changes that no property describes: they must not crash, nor put a value into the script.
void rewrite_everything(const Spec& spec, const knobs::Survey& survey) {
  for (const bool cpu_mode : {false, true}) {
    const knobs::Wish wish{2, 2, 32, 0, Precision::fp16, hostile, cpu_mode ? 0 : 1, cpu_mode, true, true};
    const auto script = rewritten(spec, survey, wish).filled.command.words.at(0);
    HOLDS(mentions_any(spec.command.words[0], {"touch", "<<"}) || !contains(script, "touch"));
  }
}

bool changed_in_batch_alone(const knobs::Entries& before, const knobs::Entries& after) {
  return std::ranges::equal(before, after, [](const knobs::Entry& old, const knobs::Entry& now) {
    return old.key == now.key && (old.value == now.value || contains(now.value, std::to_string(new_batch)));
  });
}

bool is_given(const knobs::Survey& survey) {
  const auto site = survey.sites.find(Setting::batch_size);
  return site != survey.sites.end() && !site->second.entries.empty() && site->second.to_add.empty();
}

void fuzz_command(const std::string& script) {
  const Spec spec{.command = {{script}, true}, .workdir = "/w"};
  const auto survey = survey_of(spec, "");
  rewrite_everything(spec, survey);
  if (config::replace_placeholders(script, [](const auto&) { return ""; }) != script) return;
  HOLDS(rewritten(spec, survey, {}).filled.command == spec.command);
  const auto result = rewritten(spec, survey, {.batch_size = new_batch});
  if (!is_given(survey) || !result.added.empty()) return;
  const auto& [command, variables] = result.filled;
  const auto after = survey_of({.command = command, .workdir = "/w", .env = variables}, "");
  HOLDS(std::ranges::any_of(after.programs.at(survey.trainer.value_or(0)).entries,
                            [](const knobs::Entry& entry) { return entry.number() == new_batch; }));
  HOLDS(std::ranges::equal(survey.programs, after.programs, [](const auto& old, const auto& now) {
    return changed_in_batch_alone(old.entries, now.entries);
  }));
}

/// The first line is the file's extension.
void fuzz_config(const std::string& text) {
  const auto name = "c." + text.substr(0, text.find('\n'));
  const auto file = text.substr(text.find('\n') + 1);
  const auto format = knobs::format_of(name);
  if (!format && name != "c.py") return;
  const Spec spec{.command = {{"python", "train.py", "--config", name}}, .workdir = "/w"};
  const auto survey = survey_of(spec, file);
  rewrite_everything(spec, survey);
  HOLDS(rewritten(spec, survey, {}).files.empty());
  const auto copies = rewritten(spec, survey, {.batch_size = new_batch}).files;
  if (!format || !is_given(survey) || copies.size() != 1 || !survey.programs.at(0).totals.empty()) return;
  // A merged key that is overridden moves, so the keys are compared in the order of their names.
  const auto entries_in = [&](const std::string& content) {
    auto entries = knobs::entries_of({{name, content}, *format});
    std::ranges::stable_sort(entries, {}, &knobs::Entry::key);
    return entries;
  };
  HOLDS(changed_in_batch_alone(entries_in(file), entries_in(copies[0].text)));
  knobs::with_users_values(copies[0], copies[0].text + "\n");
}

/// A form feed ends a cell, and one that begins with a comment is tagged `parameters`.
void fuzz_notebook(const std::string& text) {
  knobs::Cells cells;
  for (const auto& source : split(text, '\f')) cells.push_back({cells.size(), source, source.starts_with('#')});
  Spec spec{.command = {{"papermill", "a.ipynb"}}, .workdir = "/w", .notebook = Notebook{.path = "/w/a.ipynb"}};
  const auto survey = survey_of(spec, "", "", cells);
  rewrite_everything(spec, survey);
  HOLDS(rewritten(spec, survey, {}).notebook.sources.empty());
  auto changed = cells;
  for (const auto& [index, source] : rewritten(spec, survey, {.batch_size = new_batch}).notebook.sources)
    changed.at(index).source = source;
  HOLDS(changed_in_batch_alone(knobs::notebook_entries({}, cells), knobs::notebook_entries({}, changed)));
  spec.notebook = {.parameters = {{"batch_size", "64"}, {"device", "\"cuda\""}}};
  rewrite_everything(spec, survey_of(spec, "", "", cells));
}

/// The daemon must read what the client accepted as the same job, and so must the next daemon what that one stored.
void fuzz_job(const std::string& text) {
  accepted<Error>([&] { return config::parse_settings("settings.yaml", text); });
  const auto spec = accepted<Error>([&] {
    config::SpecBuilder builder({}, "/here", "/home/me");
    builder.apply_file("job.yaml", text);
    return builder.finish();
  });
  if (!spec) return;
  for (const auto& job : {*spec, knobs::first_member_of(*spec)})
    HOLDS(config::spec_from_json(decode(encode(config::job_document(job))), {}) == job);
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

void fuzz_brief(const std::string& text) {
  const auto briefs = read_briefs(text);
  HOLDS(std::ranges::is_sorted(briefs, {}, &Brief::id));
  for (const auto& brief : briefs) HOLDS(brief_line(read_briefs(brief_line(brief)).at(0)) == brief_line(brief));
  const auto read = read_briefs(brief_line({.name = text, .values = text, .warnings = 3, .reason = text}));
  HOLDS(read.size() == 1 && read[0].name == text && read[0].values == text && read[0].reason == text);
  HOLDS(read[0].warnings == 3);
}

void fuzz_slurm(const std::string& text) {
  namespace slurm = execution::slurm;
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
    {"brief", fuzz_brief},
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
