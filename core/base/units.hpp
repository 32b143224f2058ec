// Sizes, durations and times, and their texts.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace trainctl {

using Bytes = std::int64_t;
using Millis = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Millis>;

inline constexpr Bytes kib = 1024;
inline constexpr Bytes mib = 1024 * kib;
inline constexpr Bytes gib = 1024 * mib;

/// "8G", "8 GB", "1.5GiB", "512". Every unit is a power of 1024, as memory is counted; a bare number is bytes.
std::optional<Bytes> parse_size(std::string_view text);
/// "1h30m", "2 days", "500ms", "1:30:00". A bare number is seconds.
std::optional<Millis> parse_duration(std::string_view text);

/// Rounded, for people: "7.41 GiB", "1h30m".
std::string format_size(Bytes size);
std::string format_duration(Millis duration);

/// UTC, as "2026-01-02T03:04:05.678Z".
std::string format_time(Time time);
std::optional<Time> parse_time(const std::string& text);

inline Time current_time() { return std::chrono::floor<Millis>(std::chrono::system_clock::now()); }

}  // namespace trainctl
