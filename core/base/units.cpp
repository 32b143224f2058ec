#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "base/text.hpp"

namespace trainctl {
namespace {

constexpr double largest_size = 4e18;
constexpr double longest_duration = 100 * 365 * 86400e3;

std::string_view take_while(std::string_view& text, std::string_view characters) {
  const auto taken = text.substr(0, text.find_first_not_of(characters));
  text = trim(text.substr(taken.size()));
  return taken;
}

/// Removes a number without sign or exponent from the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  const std::string digits(take_while(text, "0123456789."));
  char* end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  if (digits.empty() || *end != '\0') return std::nullopt;
  return value;
}

std::optional<double> milliseconds_in(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 6> units{{
      {" ms msec millisecond milliseconds ", 1},
      {" s sec secs second seconds ", 1e3},
      {" m min mins minute minutes ", 60e3},
      {" h hr hrs hour hours ", 3600e3},
      {" d day days ", 86400e3},
      {" w week weeks ", 7 * 86400e3},
  }};
  for (const auto& [spellings, length] : units) {
    if (contains(spellings, strf(" {} ", unit))) return length;
  }
  return std::nullopt;
}

std::string without_trailing_zeros(std::string number) {
  number.erase(number.find_last_not_of('0') + 1);
  if (number.ends_with('.')) number.pop_back();
  return number;
}

}  // namespace

std::optional<Bytes> parse_size(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view unit = lowered;
  auto size = take_number(unit);
  if (!size) return std::nullopt;
  if (!unit.empty() && unit != "b" && unit != "byte" && unit != "bytes") {
    const auto power = std::string_view("kmgtp").find(unit[0]);
    unit.remove_prefix(1);
    if (power == std::string_view::npos || !(unit.empty() || unit == "b" || unit == "i" || unit == "ib")) {
      return std::nullopt;
    }
    *size *= std::pow(1024.0, static_cast<double>(power + 1));
  }
  if (*size > largest_size) return std::nullopt;
  return std::llround(*size);
}

std::optional<Millis> parse_duration(std::string_view text) {
  std::string lowered = lower(trim(text));
  // Two fields alone are refused: "1:30" is an hour and a half to some and 90 seconds to others.
  if (std::ranges::count(lowered, ':') == 2) {
    const auto fields = split(lowered, ':');
    lowered = strf("{}h{}m{}s", fields[0], fields[1], fields[2]);
  } else if (lowered.find_first_not_of("0123456789.") == std::string::npos) {
    lowered += 's';
  }
  double total = 0;
  for (std::string_view rest = lowered; !rest.empty();) {
    const auto amount = take_number(rest);
    const auto unit = milliseconds_in(take_while(rest, "abcdefghijklmnopqrstuvwxyz"));
    if (!amount || !unit) return std::nullopt;
    total += *amount * *unit;
  }
  if (total > longest_duration) return std::nullopt;
  return Millis(std::llround(total));
}

std::string format_size(Bytes size) {
  if (size < kib) return count_of(size, "byte");
  auto amount = static_cast<double>(size) / 1024;
  std::string_view prefixes = "KMGTP";
  for (; amount >= 1024 && prefixes.size() > 1; prefixes.remove_prefix(1)) amount /= 1024;
  return strf("{} {}iB", without_trailing_zeros(strf("{:.2f}", amount)), prefixes[0]);
}

std::string format_duration(Millis duration) {
  const auto ms = duration.count();
  if (ms < 1000) return strf("{}ms", ms);
  if (ms < 60'000) return without_trailing_zeros(strf("{:.1f}", static_cast<double>(ms) / 1000)) + 's';
  const auto two_units = [](std::int64_t amount, std::int64_t ratio, char large, char small) {
    return strf("{}{}", amount / ratio, large) + (amount % ratio == 0 ? "" : strf("{}{}", amount % ratio, small));
  };
  const auto seconds = ms / 1000;
  if (seconds < 3600) return two_units(seconds, 60, 'm', 's');
  if (seconds < 86400) return two_units(seconds / 60, 60, 'h', 'm');
  return two_units(seconds / 3600, 24, 'd', 'h');
}

std::string format_time(Time time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  return strf("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
              utc.tm_hour, utc.tm_min, utc.tm_sec, (time - whole).count());
}

std::optional<Time> parse_time(const std::string& text) {
  std::tm utc{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &utc);
  const auto fraction = rest == nullptr ? std::nullopt : parse_integer(std::string_view(rest).substr(0, 3));
  if (!fraction) return std::nullopt;
  return Time(std::chrono::seconds(timegm(&utc)) + Millis(*fraction));
}

}  // namespace trainctl
