// Which events a change makes due, and the messages about them. These functions do no I/O.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"

namespace trainctl::notify {

/// In the order in which they should be told.
std::vector<Event> events_between(const Job& before, const Job& after);

/// What is masked by its value, besides all that looks like a secret.
struct Secrets {
  std::string webhook;
  Environment environment;  ///< With the job's sweep values and parameters. Only those that may be secrets count.
  std::string command;      ///< The job's command, whose secrets an error may repeat without their flags.
};

/// Plain UTF-8 of a bounded length, with secrets masked and no control character but the body's line breaks.
struct Message {
  std::string title;
  std::string body;

  [[nodiscard]] std::string whole() const { return title + '\n' + body; }
};

/// `job` is as the event left it.
Message message_for(Event event, const Job& job, const Secrets& secrets, const std::string& host);

/// One line of anyone's text, made fit for a message or a warning.
std::string presentable(std::string_view text, const Secrets& secrets, std::size_t limit);

/// JSON that Slack and Discord both accept, and in which neither finds a mention or markup.
std::string webhook_body(const Message& message, Event event, JobId job);

}  // namespace trainctl::notify
