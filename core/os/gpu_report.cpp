// A report as text: lines of KEY=VALUE between a heading and a line ".". A line "gpu" or "process" opens one, and the
// keys that follow are its own. Unknown keys are ignored, since an upgrade can leave the shim newer than the daemon.
#include "os/escaping.hpp"
#include "os/file.hpp"
#include "os/gpus.hpp"

namespace trainctl::os {
namespace {

// Its first newline ends any line that a library has left open.
constexpr std::string_view heading = "\ntrainctl-gpus 1\n";
constexpr std::string_view ending = "\n.\n";

void report_fields(auto& report, auto visit) {
  visit("vendor", report.vendor);
  visit("driver", report.driver);
  visit("problem", report.problem);
}

void gpu_fields(auto& gpu, auto visit) {
  visit("id", gpu.id);
  visit("index", gpu.index);
  visit("model", gpu.model);
  visit("total", gpu.total);
  visit("used", gpu.used);
  visit("unified", gpu.unified);
  visit("one_process", gpu.one_process);
  visit("lost", gpu.lost);
  visit("fault", gpu.fault);
}

void process_fields(auto& process, auto visit) {
  visit("pid", process.pid);
  visit("memory", process.memory);
  visit("graphics", process.graphics);
  visit("alive", process.alive);
  visit("name", process.name);
  visit("user", process.user);
  visit("token", process.token);
}

std::string encode(std::optional<std::int64_t> value) { return value ? std::to_string(*value) : ""; }

std::string encode(const std::string& value) {
  std::string text;
  append_escaped(text, value);
  return text;
}

template <typename Number>
void decode(std::string_view text, Number& value) {
  value = static_cast<Number>(to_number(text).value_or(0));
}

void decode(std::string_view text, std::optional<std::int64_t>& value) { value = to_number(text); }

void decode(std::string_view text, std::string& value) { value = unescaped(text); }

}  // namespace

std::string GpuReport::serialize() const {
  std::string text(heading);
  const auto write = [&](std::string_view key, const auto& value) {
    text.append(key).append("=").append(encode(value)).append("\n");
  };
  report_fields(*this, write);
  for (const auto& gpu : gpus) {
    text += "gpu\n";
    gpu_fields(gpu, write);
    for (const auto& process : gpu.processes) {
      text += "process\n";
      process_fields(process, write);
    }
  }
  return text + ".\n";
}

std::optional<GpuReport> GpuReport::parse(std::string_view text) {
  const auto start = text.find(heading);
  const auto end = text.find(ending, start);
  if (end == std::string_view::npos) return std::nullopt;
  GpuReport report;
  for (const auto line : pieces(text.substr(start, end - start), "\n")) {
    const auto read = [&](std::string_view key, auto& value) {
      if (line.starts_with(key) && line.find('=') == key.size()) decode(line.substr(key.size() + 1), value);
    };
    if (line == "gpu") {
      report.gpus.emplace_back();
    } else if (report.gpus.empty()) {
      report_fields(report, read);
    } else if (auto& gpu = report.gpus.back(); line == "process") {
      gpu.processes.emplace_back();
    } else if (gpu.processes.empty()) {
      gpu_fields(gpu, read);
    } else {
      process_fields(gpu.processes.back(), read);
    }
  }
  return report;
}

}  // namespace trainctl::os
