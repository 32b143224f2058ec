#include "workspace/inspection.hpp"

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "workspace/notebook.hpp"

namespace trainctl::workspace {
namespace {

/// Anything larger is data, not a script or its configuration.
constexpr std::size_t largest_file = mib;

std::optional<settings::File> read_small_file(const std::string& path) {
  auto text = os::try_read_plain_file(path, largest_file + 1);
  if (!text || text->size() > largest_file) return std::nullopt;
  const auto folder = os::resolve_path(os::parent_of(path));
  return settings::File{strf("{}/{}", folder == "/" ? "" : folder, base_name(path)), std::move(*text)};
}

}  // namespace

settings::Survey inspect(const Spec& spec, const Submitter& submitter, const std::string& user_table,
                         std::set<std::string> refused) {
  static const auto built_in = std::make_shared<const settings::KnobTable>(settings::built_in_knobs());
  const auto table =
      os::exists(user_table) ? std::make_shared<const settings::KnobTable>(settings::load_knobs(user_table)) : built_in;
  auto survey = settings::survey(spec, {table, base_environment(spec, submitter), read_small_file, std::move(refused),
                                        spec.notebook ? cells_of(spec) : settings::Cells()});
  if (!table->problems.empty()) survey.doubts.push_back({"broken_knob", join(table->problems, "; ")});
  return survey;
}

}  // namespace trainctl::workspace
