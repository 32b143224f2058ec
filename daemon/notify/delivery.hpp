// Sends one notice through one channel.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"

namespace trainctl::notify {

enum class Channel : std::uint8_t { command, webhook, desktop };

std::vector<Channel> channels_of(const NotifyPolicy& policy);
/// A key that is equal for notices that go to one command, URL or desktop, and gives no secret away.
std::string receiver_of(Channel channel, const Spec& spec);

struct Notice {
  Channel channel = Channel::command;
  Event event = Event::failed;
  Job job;  ///< As the event left it, and as clients see it.
  Spec spec;
  Submitter submitter;
};

struct Patience {
  Millis program{30'000};  ///< Any notifier is then killed, with its process group.
  Millis request{10'000};  ///< For one try of a webhook.
  std::vector<Millis> pauses{Millis(1000), Millis(3000), Millis(9000)};  ///< Between those tries.
  Millis longest_pause{60'000};                                          ///< The most that Retry-After gets.
};

/// Blocks, so it belongs on a worker thread. Returns what went wrong, if anything, as a clause without secrets.
std::optional<std::string> deliver(const Notice& notice, const Patience& patience = {});

}  // namespace trainctl::notify

template <>
inline constexpr auto trainctl::names<trainctl::notify::Channel> = trainctl::spelled("command", "webhook", "desktop");
