#include "client/report/versions.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "client/connection.hpp"
#include "client/report/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "os/variables.hpp"
#include "protocol/version.hpp"
#include "settings/knob_table.hpp"

namespace trainctl::client::reporting {
namespace {

constexpr auto npos = std::string::npos;

/// In a file of KEY=VALUE lines.
std::string value_of(const std::string& path, std::string_view key) {
  for (const auto& line : split(os::try_read_plain_file(path, mib).value_or(""), '\n')) {
    const auto equals = line.find('=');
    if (equals != npos && trim(line.substr(0, equals)) == key)
      return replace_all(trim(line.substr(equals + 1)), "\"", "");
  }
  return "";
}

/// From a name such as "torch-2.5.0.dist-info" or "python-3.12.1-h1234.json".
std::string version_among(const std::vector<std::string>& names, const std::string& package) {
  for (const auto& name : names) {
    if (!lower(name).starts_with(package + '-') || !(name.ends_with("-info") || name.ends_with(".json"))) continue;
    auto version = stem(name).substr(std::min(package.size() + 1, stem(name).size()));
    version.resize(std::min(version.find('-'), version.size()));
    if (version.find_first_of("0123456789") == 0) return version;
  }
  return "";
}

std::string prefix_in_output(std::string_view output) {
  const auto packages_at = output.rfind("/site-packages/");
  const auto lib = output.substr(0, packages_at == npos ? 0 : packages_at).rfind("/lib/python");
  if (lib == npos) return "";
  const auto start = output.find_last_of("\" (\r\n", lib) + 1;
  const std::string prefix(output.substr(start, lib - start));
  return prefix.starts_with('/') && os::exists(prefix + "/bin/python") ? prefix : "";
}

}  // namespace

std::string machine_rows(const Json& gpus) {
  std::string html;
  const auto add = [&](std::string_view heading, std::string_view text) {
    html += strf("<tr><th>{}</th><td>{}</td></tr>", heading, escape(text));
  };
  utsname system{};
  ::uname(&system);
  const auto release = value_of("/etc/os-release", "PRETTY_NAME");
  add("trainctl", protocol::product_version());
  add("System", strf("{}{} {}, {}", release.empty() ? "" : release + ", ", std::string(system.sysname),
                     std::string(system.release), std::string(system.machine)));
  add("Host",
      strf("{}, {} of memory", count_of(::sysconf(_SC_NPROCESSORS_ONLN), "CPU"), format_size(os::host_memory())));
  if (!gpus.is_object()) {
    add("GPUs", "the driver did not answer in time");
    return html;
  }
  for (const auto& gpu : gpus.at("gpus")) {
    const auto problem = text_at(gpu, "problem");
    add(strf("GPU {}", gpu.at("index").get<int>()),
        strf("{}, {}{}", text_at(gpu, "name"), format_size(gpu.at("memory_total")),
             problem.empty() ? "" : "; " + problem));
  }
  if (gpus.at("gpus").empty()) add("GPUs", "none found");
  if (const auto driver = text_at(gpus, "driver"); !driver.empty())
    add("Driver", strf("{} {}", text_at(gpus, "vendor"), driver));
  if (const auto problem = text_at(gpus, "problem"); !problem.empty()) add("GPU problem", problem);
  return html;
}

Python find_python(const Job& job, std::string_view output, const std::string& search_path) {
  if (auto prefix = prefix_in_output(output); !prefix.empty()) return {std::move(prefix), "in its traceback"};
  const auto prefix_of = [](const std::string& program) { return os::parent_of(os::parent_of(program)); };
  std::string name = "python";
  for (const auto word : os::pieces(job.command, " \t\n'\";&|")) {
    const auto base = base_name(word);
    const bool is_python = base.starts_with("python") && base.find_first_not_of("0123456789.", 6) == npos;
    if (!is_python && base != "activate" && base != "torchrun" && base != "accelerate" && base != "deepspeed") continue;
    if (const auto path = path_from(job.workdir, word); contains(word, "/") && os::exists(path)) {
      return {prefix_of(path), "in its command"};
    }
    name = base;
    break;
  }
  const auto path = search_path.empty() ? os::variable("PATH") : search_path;
  auto program = os::find_program(name, path, job.workdir);
  if (!program) program = os::find_program("python3", path, job.workdir);
  if (!program) return {};
  return {
      prefix_of(path_from(job.workdir, *program)),
      search_path.empty() ? "on the PATH of whoever made this report, which the job may not have used" : "on its PATH"};
}

std::string python_versions(const std::string& prefix) {
  auto series = base_name(os::resolve_path(prefix + "/bin/python3"));
  if (!contains(series, ".")) {
    for (const auto& name : os::list_folder(prefix + "/lib")) {
      if (name.starts_with("python") && name.size() > series.size()) series = name;
    }
  }
  auto version = value_of(prefix + "/pyvenv.cfg", "version");
  if (version.empty()) version = value_of(prefix + "/pyvenv.cfg", "version_info");
  if (version.empty()) version = version_among(os::list_folder(prefix + "/conda-meta"), "python");
  if (version.empty())
    version = series.starts_with("python") && contains(series, ".") ? series.substr(6) : "of an unknown version";

  std::vector<std::string> installed;
  for (const auto& folder : {"/lib/" + series + "/site-packages", "/lib64/" + series + "/site-packages",
                             "/local/lib/" + series + "/dist-packages", std::string("/lib/python3/dist-packages")}) {
    std::ranges::move(os::list_folder(prefix + folder), std::back_inserter(installed));
  }
  auto text = "Python " + version;
  for (const auto& package : settings::built_in_knobs().packages) {
    if (const auto found = version_among(installed, package); !found.empty()) text += strf(", {} {}", package, found);
  }
  return text;
}

}  // namespace trainctl::client::reporting
