// The spelling of enumerators in files and JSON. An enum opts in by specialising `names`, in declaration order.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trainctl {

template <typename Enum>
inline constexpr auto names = nullptr;

template <typename... Text>
constexpr auto spelled(const Text&... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return names<Enum>.at(static_cast<std::size_t>(value));
}

template <typename Enum>
constexpr std::optional<Enum> named(std::string_view name) {
  for (std::size_t i = 0; i < names<Enum>.size(); ++i) {
    if (names<Enum>[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

template <typename Enum>
std::vector<std::string> all_names() {
  return {names<Enum>.begin(), names<Enum>.end()};
}

}  // namespace trainctl
