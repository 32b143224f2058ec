#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "notify/delivery.hpp"
#include "notify/message.hpp"
#include "support/test.hpp"

using namespace trainctl;
using Events = std::vector<Event>;

TEST_CASE("an event is due at the change that brings it, and not again") {
  const Job running{.state = State::running, .attempts = {{.number = 1}}};
  auto silent = running;
  silent.warnings = {{"silent", ""}};
  CHECK(notify::events_between(running, silent) == Events{Event::stalled});
  CHECK(notify::events_between(silent, silent).empty());

  auto ended = running;
  ended.attempts[0].exit = Exit{.by = EndedBy::stall};
  CHECK(notify::events_between(silent, ended).empty());
  auto waiting = ended;
  waiting.attempts[0].diagnosis = Diagnosis{};
  waiting.state = State::queued;
  CHECK(notify::events_between(ended, waiting) == Events{Event::stalled, Event::retried});
  auto cancelled = waiting;
  cancelled.state = State::cancelled;
  CHECK(notify::events_between(waiting, cancelled) == Events{Event::cancelled});
  CHECK(notify::events_between(ended, cancelled) == Events{Event::stalled, Event::cancelled});
}

TEST_CASE("a post stays within Discord's limit and its code block, whatever the job says") {
  for (const std::string piece : {"@", "`", "\xE9", "\xF0\x9F\x98\x80", "<"}) {
    std::string text;
    for (int i = 0; i < 3000; ++i) text += piece;
    const Job job{.name = text, .reason = text, .hint = text, .warnings = {{"a", text}, {"b", text}, {"c", text}}};
    const auto message = notify::message_for(Event::failed, job, {}, "host");
    CHECK(is_utf8(message.whole()));
    const std::string content = decode(notify::webhook_body(message, Event::failed, 1))["content"];
    CHECK(content.size() <= 2000);
    CHECK(content.find("``", 3) == content.size() - 3);
  }
}

TEST_CASE("a notifier that runs out of time is reported") {
  const notify::Notice notice{.job = {.workdir = "/"},
                              .spec = {.notify = {.command = Command{{"sleep 600"}, true}}},
                              .submitter = {.environment = {{"PATH", "/usr/bin:/bin"}}}};
  std::signal(SIGPIPE, SIG_IGN);
  CHECK_CONTAINS(notify::deliver(notice, {.program = Millis(50)}).value_or(""), "was killed");
  std::signal(SIGPIPE, SIG_DFL);
}
