#include "supervisor/live_settings.hpp"

#include <utility>

#include "config/encoding.hpp"
#include "model/error.hpp"
#include "platform/allocation.hpp"
#include "runtime/log.hpp"

namespace trainctl::supervisor {

const config::SettingsFile& LiveSettings::current() {
  try {
    if (auto text = config::read_document(path_).value_or(""); text != text_) {
      settings_ = config::parse_settings(path_, text);
      text_ = std::move(text);
    }
    problem_.clear();
  } catch (const Error& error) {
    if (std::exchange(problem_, error.what()) != problem_) log::error(problem_);
  }
  if (auto gpus = platform::allocated_gpus()) settings_.gpus = std::move(gpus);
  return settings_;
}

}  // namespace trainctl::supervisor
