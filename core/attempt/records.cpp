#include "attempt/records.hpp"

#include <stdexcept>

#include "attempt/fields.hpp"

namespace trainctl::attempt {
namespace {

std::optional<int> small(std::optional<std::int64_t> number) {
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

}  // namespace

LaunchRecord LaunchRecord::parse(std::string_view text) {
  const auto fields = Fields::parse(text);
  LaunchRecord launch{.token = fields.text("token"),
                      .arguments = fields.all("argument"),
                      .environment = os::variables_in(fields.all("variable")),
                      .workdir = fields.text("workdir"),
                      .traits = os::variables_in(fields.all("trait")),
                      .timeout_ms = fields.number("timeout_ms"),
                      .memory_limit = fields.number("memory_limit"),
                      .use_cgroups = fields.number("use_cgroups") == 1,
                      .stop_signal = small(fields.number("stop_signal")).value_or(0),
                      .grace_ms = fields.number("grace_ms").value_or(0),
                      .log_limit = fields.number("log_limit").value_or(0),
                      .stall_ms = fields.number("stall_ms"),
                      .silence_ms = fields.number("silence_ms").value_or(0),
                      .checkpoints = fields.all("checkpoint"),
                      .dumps_stacks = fields.number("dumps_stacks") == 1,
                      .signal_command = fields.all("signal_command")};
  if (launch.arguments.empty()) throw std::runtime_error("it names no program");
  return launch;
}

std::string LaunchRecord::serialize() const {
  Fields fields;
  fields.add("token", token);
  for (const auto& argument : arguments) fields.add("argument", argument);
  for (const auto& variable : os::entries_of(environment)) fields.add("variable", variable);
  fields.add("workdir", workdir);
  for (const auto& trait : os::entries_of(traits)) fields.add("trait", trait);
  fields.add_number("timeout_ms", timeout_ms);
  fields.add_number("memory_limit", memory_limit);
  fields.add_number("use_cgroups", use_cgroups ? 1 : 0);
  fields.add_number("stop_signal", stop_signal);
  fields.add_number("grace_ms", grace_ms);
  fields.add_number("log_limit", log_limit);
  fields.add_number("stall_ms", stall_ms);
  fields.add_number("silence_ms", silence_ms);
  for (const auto& glob : checkpoints) fields.add("checkpoint", glob);
  fields.add_number("dumps_stacks", dumps_stacks ? 1 : 0);
  for (const auto& word : signal_command) fields.add("signal_command", word);
  return fields.serialize();
}

StartRecord StartRecord::parse(std::string_view text) {
  const auto fields = Fields::parse(text);
  return {.marks = {.leader = small(fields.number("leader")).value_or(0),
                    .leader_start = fields.number("leader_start").value_or(0),
                    .tag = fields.text("tag")},
          .cgroup = fields.text("cgroup")};
}

std::string StartRecord::serialize() const {
  Fields fields;
  fields.add_number("leader", marks.leader);
  fields.add_number("leader_start", marks.leader_start);
  fields.add("tag", marks.tag);
  fields.add("cgroup", cgroup);
  return fields.serialize();
}

ExitRecord ExitRecord::parse(std::string_view text) {
  const auto fields = Fields::parse(text);
  return {.ended_by = fields.text("ended_by"),
          .code = small(fields.number("code")),
          .signal = small(fields.number("signal")),
          .start_error = fields.text("start_error"),
          .ended_ms = fields.number("ended_ms").value_or(0),
          .duration_ms = fields.number("duration_ms").value_or(0),
          .peak_memory = fields.number("peak_memory").value_or(0),
          .oom_kills = fields.number("oom_kills"),
          .omitted_output = fields.number("omitted_output").value_or(0),
          .unwritten_output = fields.number("unwritten_output").value_or(0),
          .unmatched_traits = fields.all("unmatched_trait"),
          .silence_ms = fields.number("silence_ms").value_or(0),
          .idle = fields.number("idle") == 1};
}

std::string ExitRecord::serialize() const {
  Fields fields;
  fields.add("ended_by", ended_by);
  fields.add_number("code", code);
  fields.add_number("signal", signal);
  fields.add("start_error", start_error);
  fields.add_number("ended_ms", ended_ms);
  fields.add_number("duration_ms", duration_ms);
  fields.add_number("peak_memory", peak_memory);
  fields.add_number("oom_kills", oom_kills);
  fields.add_number("omitted_output", omitted_output);
  fields.add_number("unwritten_output", unwritten_output);
  for (const auto& trait : unmatched_traits) fields.add("unmatched_trait", trait);
  fields.add_number("silence_ms", silence_ms);
  fields.add_number("idle", idle ? 1 : 0);
  return fields.serialize();
}

}  // namespace trainctl::attempt
