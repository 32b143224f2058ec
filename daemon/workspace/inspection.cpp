#include "workspace/inspection.hpp"

#include "knobs/splice.hpp"
#include "model/text.hpp"
#include "platform/file.hpp"
#include "platform/paths.hpp"
#include "workspace/notebook.hpp"

namespace trainctl::workspace {
namespace {

/// Anything larger is data, not a script or its configuration.
constexpr std::size_t largest_file = mib;

std::optional<knobs::File> read_small_file(const std::string& path) {
  auto text = platform::try_read_plain_file(path, largest_file + 1);
  if (!text || text->size() > largest_file) return std::nullopt;
  const auto folder = platform::resolve_path(platform::parent_of(path));
  return knobs::File{strf("{}/{}", folder == "/" ? "" : folder, base_name(path)), std::move(*text)};
}

}  // namespace

knobs::Survey inspect(const Spec& spec, const Submitter& submitter, const std::string& user_table,
                      std::set<std::string> refused) {
  // An owner that owns nothing, for the table that lives as long as the program.
  std::shared_ptr<const config::KnobTable> table(std::shared_ptr<void>(), &config::built_in_knobs());
  if (platform::exists(user_table)) {
    table = std::make_shared<config::KnobTable>(config::with_built_in_knobs(config::load_user_knobs(user_table)));
  }
  auto survey = knobs::survey(spec, {table, base_environment(spec, submitter), read_small_file, std::move(refused),
                                     spec.notebook ? cells_of(spec) : knobs::Cells()});
  if (!table->problems.empty()) survey.doubts.push_back({"broken_knob", join(table->problems, "; ")});
  return survey;
}

}  // namespace trainctl::workspace
