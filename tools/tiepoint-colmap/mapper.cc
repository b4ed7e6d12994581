#include "mapper.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>

#include "base/fail.h"
#include "flag_parser.h"
#include "ini_file.h"
#include "pipeline/request/request_options.h"

namespace tiepoint::cli {
namespace {

constexpr std::string_view kMapperHelp = R"(Tiepoint, standing in for COLMAP's {}.

  --project_path arg
  --database_path arg
  --image_path arg
  --output_path arg
  --force arg

It also takes COLMAP's flags in the sections Mapper and GlobalMapper.
)";

constexpr auto kMapperFlagsWithoutSection = std::to_array<std::string_view>(
    {"database_path", "image_path", "output_path", "output_type", "force", "input_path",
     "image_list_path", "random_seed", "default_random_seed", "log_to_stderr", "log_level",
     "log_target", "log_path", "log_severity", "log_color"});

// With any value, these flags ask for a result that `align` cannot give.
constexpr auto kRefusedMapperPaths = std::to_array<std::string_view>(
    {"input_path", "image_list_path", "constant_camera_list_path", "constant_rig_list_path"});
// When they are true, these switches ask for a result that `align` cannot give.
constexpr auto kRefusedMapperSwitches =
    std::to_array<std::string_view>({"fix_existing_images", "fix_existing_frames"});

bool IsMapperFlag(const std::string& name) {
  return name.starts_with("mapper.") || name.starts_with("globalmapper.") ||
         std::ranges::count(kMapperFlagsWithoutSection, name) > 0;
}

// Returns the flags by their names without a section. The command line wins over the project file.
ColmapFlagsByName ReadMapperFlags(std::string_view command, const std::vector<std::string>& words) {
  ColmapFlagsByName flags;
  for (const auto& [name, given] : ParseColmapFlags(command, words, IsMapperFlag))
    flags[name.substr(name.find('.') + 1)] = given;
  auto project = flags.extract("project_path");
  if (!project) return flags;
  const std::string& file = project.mapped().flag.value;
  const std::string_view own_section = command == "mapper" ? "mapper" : "globalmapper";
  for (const auto& [line, section, key, value] : ReadIni(file)) {
    const std::string name = boost::to_lower_copy(key);
    if (section.empty() ? IsMapperFlag(name) : boost::to_lower_copy(section) == own_section)
      flags.emplace(name,
                    ColmapFlagWithOrigin{{key, value}, fmt::format("{}:{}: {}", file, line, key)});
  }
  return flags;
}

[[noreturn]] void RefuseMapperFlag(const ColmapFlagWithOrigin& given, std::string_view why) {
  Fail<UsageError>("{}: {}; leave the flag out, or unset TIEPOINT_MAPPER", given.error_prefix, why);
}

// Takes a Boolean flag out of `flags`, and returns its value if it was there.
std::optional<bool> TakeSwitch(ColmapFlagsByName& flags, std::string_view name) {
  const auto node = flags.extract(std::string(name));
  if (!node) return std::nullopt;
  try {
    return ParseBool("it", node.mapped().flag.value);
  } catch (const OptionError& error) {
    Fail<UsageError>("{}: {}", node.mapped().error_prefix, error.what());
  }
}

// Takes a flag out of `flags`, and returns its value, which is empty if it was not there.
std::string TakeText(ColmapFlagsByName& flags, std::string_view name) {
  const auto node = flags.extract(std::string(name));
  return node ? node.mapped().flag.value : "";
}

void RefuseWhatAlignCannotDo(ColmapFlagsByName& flags) {
  constexpr std::string_view kCannot = "Tiepoint's mapper cannot do as this asks";
  const ColmapFlagsByName all = flags;
  for (const std::string_view name : kRefusedMapperPaths) {
    if (!TakeText(flags, name).empty()) RefuseMapperFlag(all.at(std::string(name)), kCannot);
  }
  for (const std::string_view name : kRefusedMapperSwitches) {
    if (TakeSwitch(flags, name) == true) RefuseMapperFlag(all.at(std::string(name)), kCannot);
  }
  const std::string type = boost::to_lower_copy(TakeText(flags, "output_type"));
  if (!type.empty() && type != "bin") RefuseMapperFlag(all.at("output_type"), kCannot);
}

bool TakeWhetherCamerasAreHeld(ColmapFlagsByName& flags) {
  const ColmapFlagsByName all = flags;
  const bool refines_focal = TakeSwitch(flags, "ba_refine_focal_length").value_or(true);
  const bool refines_distortion = TakeSwitch(flags, "ba_refine_extra_params").value_or(true);
  if (refines_focal != refines_distortion) {
    RefuseMapperFlag(all.at(refines_focal ? "ba_refine_extra_params" : "ba_refine_focal_length"),
                     "Tiepoint's mapper refines both focal length and distortion, or neither");
  }
  return !refines_focal;
}

}  // namespace

bool IsMapperAnsweredByTiepoint(std::string_view command) {
  const char* variable = std::getenv("TIEPOINT_MAPPER");
  if ((command != "mapper" && command != "global_mapper") || variable == nullptr) return false;
  const std::string mapper = boost::to_lower_copy(std::string(variable));
  if (mapper != "tiepoint" && mapper != "colmap" && !mapper.empty())
    Fail<UsageError>("TIEPOINT_MAPPER is \"{}\", but must be tiepoint or colmap", variable);
  return mapper == "tiepoint";
}

ParsedCommandLine TranslateMapperCommand(std::string_view command,
                                         const std::vector<std::string>& words,
                                         Progress& progress) {
  ParsedCommandLine invocation;
  if (AsksForHelp(words)) {
    invocation.text = fmt::format(kMapperHelp, command);
    return invocation;
  }
  ColmapFlagsByName flags = ReadMapperFlags(command, words);
  RefuseWhatAlignCannotDo(flags);
  invocation.action = ProgramAction::kAlign;
  AlignRequest& request = invocation.align_request;
  request.database = TakeText(flags, "database_path");
  request.out = TakeText(flags, "output_path");
  if (request.database.empty()) Fail<UsageError>("--database_path is needed");
  if (request.out.empty()) Fail<UsageError>("--output_path is needed");
  if (const std::string photos = TakeText(flags, "image_path"); !photos.empty())
    request.photos = photos;
  if (const std::string threads = TakeText(flags, "num_threads");
      !threads.empty() && threads != "-1")
    SetOptions({{"threads", threads}}, request);
  request.force = TakeSwitch(flags, "force").value_or(false);
  request.holds_cameras = TakeWhetherCamerasAreHeld(flags);
  // COLMAP leaves the principal point at the centre, and scripts that follow its mapper rely on
  // that.
  const bool refines_centre = TakeSwitch(flags, "ba_refine_principal_point").value_or(false);
  SetOptions({{"refine-principal-point", refines_centre ? "true" : "false"}}, request);

  std::vector<std::string> ignored;
  for (const auto& [name, given] : flags) ignored.push_back(given.flag.name);
  if (!ignored.empty()) {
    progress.Notice(fmt::format("Tiepoint maps in its own way, whatever is given as --{}",
                                fmt::join(ignored, ", --")));
  }
  return invocation;
}

}  // namespace tiepoint::cli
