// Composes a script's configuration as Hydra does.
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "settings/program.hpp"
#include "settings/python_source.hpp"

namespace trainctl::settings {
namespace {

constexpr int most_files = 100;

std::string joined(const std::string& first, const std::string& second, char between) {
  return first.empty() || second.empty() ? first + second : strf("{}{}{}", first, between, second);
}

class Composer {
 public:
  Composer(std::vector<std::string> roots, const Entries& flags, const FileReader& read)
      : roots_(std::move(roots)), read_(&read) {
    for (const auto& flag : flags) {
      if (flag.form == Entry::Form::joined && !flag.spelling.starts_with('-')) {
        choices_[flag.spelling.substr(flag.spelling.starts_with('+') ? 1 : 0)] = flag;
      }
    }
  }

  Entries compose(const std::string& primary) {
    include("", primary);
    for (const auto& [group, flag] : choices_) {
      if (flag.spelling.starts_with('+')) include(group, flag.value);
    }
    // Files for the whole configuration, such as an experiment's, are there to beat the rest.
    for (auto& [key, entry] : global_) values_[key] = std::move(entry);
    Entries entries;
    if (has_unknown_choice_) return entries;
    for (auto& [key, entry] : values_) entries.push_back(std::move(entry));
    return entries;
  }

 private:
  std::optional<File> find(const std::string& name) {
    for (const auto& root : roots_) {
      if (auto file = (*read_)(path_from(root, name.ends_with(".yaml") ? name : name + ".yaml"))) return file;
    }
    return std::nullopt;
  }

  void include(const std::string& group, const std::string& option, const std::string& target = "") {
    auto file = ++files_ > most_files ? std::nullopt : find(joined(group, option, '/'));
    if (!file) return;
    auto package = replace_all(group, "/", ".");
    for (const auto& line : split(std::string_view(file->text).substr(0, 1000), '\n')) {
      if (line.starts_with("# @package ") && !contains(line, "_group_")) package = trim(line.substr(11));
    }
    if (!target.empty()) package = target;
    const bool is_global = package == "_global_";
    // Its own values beat its defaults, but for those that are listed after `_self_`.
    const auto self = file->text.find("- _self_");
    const auto entries = entries_of({std::move(*file)});
    const auto include_defaults = [&](bool after_self) {
      for (const auto& entry : entries) {
        const bool is_default = entry.key == "defaults" || entry.key.starts_with("defaults.");
        if (is_default && (entry.key != "defaults" && entry.at.offset > self) == after_self)
          include_default(group, entry);
      }
    };
    include_defaults(false);
    for (auto entry : entries) {
      if (entry.key.starts_with("defaults") || entry.key.starts_with("hydra.")) continue;
      entry.spelling = joined(is_global ? "" : package, entry.spelling, '.');
      entry.key = normalize(entry.spelling);
      entry.form = Entry::Form::overridden;
      (is_global && !group.empty() ? global_ : values_)[entry.key] = entry;
    }
    include_defaults(true);
  }

  void include_default(const std::string& group, const Entry& item) {
    if (item.key == "defaults") {
      for (const auto& name : split(replace_all(replace_all(item.value, "[", ""), "]", ""), ',')) {
        const auto path = name.starts_with('/') ? name.substr(1) : joined(group, name, '/');
        const auto slash = path.rfind('/');
        include(slash == std::string::npos ? "" : path.substr(0, slash), base_name(path));
      }
      return;
    }
    // After `override` or `optional`.
    auto name = item.spelling.substr(std::string_view("defaults.").size());
    name = name.substr(name.rfind(' ') + 1);
    name = name.starts_with('/') ? name.substr(1) : joined(group, name, '/');
    const auto choice = choices_.find(name);
    has_unknown_choice_ = has_unknown_choice_ || (choice != choices_.end() && !choice->second.literal);
    const auto at = std::min(name.find('@'), name.size());
    include(name.substr(0, at), choice == choices_.end() ? item.value : choice->second.value,
            name.substr(std::min(at + 1, name.size())));
  }

  std::vector<std::string> roots_;
  const FileReader* read_;
  std::map<std::string, Entry> choices_;
  std::map<std::string, Entry> values_;
  std::map<std::string, Entry> global_;
  int files_ = 0;
  bool has_unknown_choice_ = false;  ///< Only the run can tell which file a group gets, and that may set any key.
};

}  // namespace

Entries hydra_defaults(const File& script, const Entries& flags, const std::string& folder, const FileReader& read) {
  const auto calls = calls_of(script.text, "hydra.main");
  if (calls.empty()) return {};
  const auto places = matching(flags, {"--config-path", "-cp", "--config-dir", "-cd", "--config-name", "-cn"});
  if (!std::ranges::all_of(places, &Entry::literal)) return {};
  const auto flag_or = [&](const Keys& keys, const std::string& otherwise) {
    const auto found = matching(flags, keys);
    return found.empty() ? unquoted(otherwise) : found.back().value;
  };
  const auto path = flag_or({"--config-path", "-cp"}, calls[0].get("config_path", 0));
  std::vector roots{path_from(script.path.substr(0, script.path.rfind('/')), path == "None" ? "" : path)};
  if (const auto more = flag_or({"--config-dir", "-cd"}, ""); !more.empty()) roots.push_back(path_from(folder, more));
  return Composer(std::move(roots), flags, read)
      .compose(flag_or({"--config-name", "-cn"}, calls[0].get("config_name", 1)));
}

}  // namespace trainctl::settings
