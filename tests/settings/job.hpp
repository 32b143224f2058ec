// A command and its files, surveyed and rewritten without a disk.
#pragma once

#include <map>
#include <string>

#include "settings/rewrite.hpp"
#include "support/test.hpp"

namespace trainctl::test {

using Files = std::map<std::string, std::string>;  ///< By their paths from the work folder, /w.

/// A run of /w/t.py with these arguments, whose parser has these flags and no others.
inline Observation run_with(const std::string& arguments, const std::vector<std::string>& flags = {}) {
  return {.program = "t.py",
          .start = {.script = "/w/t.py",
                    .folder = "/w",
                    .has_arguments = true,
                    .arguments = arguments.empty() ? std::vector<std::string>() : split(arguments, ' '),
                    .flags = flags,
                    .has_all_flags = !flags.empty()}};
}

struct Surveyed {
  explicit Surveyed(const std::string& script, const Files& files = {})
      : Surveyed(Spec{.command = {{script}, true}}, files) {}

  /// After an attempt that was observed.
  static Surveyed after(const std::string& script, const Observation& seen) {
    return {Spec{.command = {{script}, true}}, {}, {}, seen};
  }

  Surveyed(Spec job, const Files& files, std::set<std::string> refused = {}, std::optional<Observation> seen = {})
      : spec(std::move(job)) {
    spec.workdir = "/w";
    const auto read = [files](const std::string& path) -> std::optional<settings::File> {
      const auto plain = std::filesystem::path(path).lexically_normal().string();
      const auto found = plain.starts_with("/w/") ? files.find(plain.substr(3)) : files.end();
      return found == files.end() ? std::nullopt : std::optional(settings::File{plain, found->second});
    };
    survey = settings::survey(spec, {std::make_shared<settings::KnobTable>(settings::built_in_knobs()),
                                     spec.env,
                                     read,
                                     std::move(refused),
                                     {},
                                     std::move(seen)});
  }

  /// As "batch_size=64/flag workers=4/config".
  [[nodiscard]] std::string knobs() const {
    std::vector<std::string> parts;
    parts.reserve(all_settings.size());
    for (const auto& [setting, knob] : survey.knobs.found)
      parts.push_back(strf("{}={}/{}", name_of(setting), knob.value, name_of(knob.via)));
    return join(parts, " ");
  }

  [[nodiscard]] std::string why_no_batch() const {
    return survey.knobs.has(Setting::batch_size) ? "(it has a knob)" : survey.knobs.absent.at(Setting::batch_size);
  }

  /// The command. Its changed files are then in `copies`, and it names them under /m.
  std::string with(const settings::Requested& requested) {
    const auto result = settings::rewrite(
        spec, survey, requested, {{"checkpoint", "/w/last"}, {"batch_size", "N"}},
        [&](const auto&, const settings::Document& document) { return names_copies ? "/m" + document.file.path : ""; });
    copies.clear();
    for (const auto& file : result.files) copies[file.path.substr(3)] = file.text;
    return join(result.filled.command.words, " ");
  }

  std::string split_into(std::int64_t batch, std::optional<std::int64_t> accumulation = {}) {
    return with({.values = {{Setting::batch_size, batch}, {Setting::grad_accum, accumulation}}, .eval_limit = batch});
  }

  std::string on_cpu() {
    return with(
        {.values = {{Setting::precision, Precision::fp32}, {Setting::device, std::string("cpu")}}, .cpu_mode = true});
  }

  Spec spec;
  settings::Survey survey;
  Files copies;
  bool names_copies = true;  ///< False for a program that the hook hands its files to.
};

}  // namespace trainctl::test
