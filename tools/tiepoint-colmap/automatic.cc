#include "automatic.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/program_options.hpp>
#include <filesystem>
#include <map>

#include "base/fail.h"
#include "command_line.h"
#include "flag_parser.h"
#include "ini_file.h"

namespace tiepoint::cli {
namespace {

namespace po = boost::program_options;

// Each row pairs a flag of automatic_reconstructor with the same flag of feature_extractor.
constexpr std::pair<const char*, const char*> kReconstructorToExtractorFlagNames[] = {
    {"image_path", "image_path"},
    {"image_list_path", "image_list_path"},
    {"mask_path", "ImageReader.mask_path"},
    {"camera_model", "ImageReader.camera_model"},
    {"camera_params", "ImageReader.camera_params"},
    {"single_camera", "ImageReader.single_camera"},
    {"single_camera_per_folder", "ImageReader.single_camera_per_folder"},
    {"feature", "FeatureExtraction.type"}};

// Returns the values, by name, of the flags that affect extraction and matching. The command line
// wins over the project file. Other flags are left for the real COLMAP to check.
std::map<std::string, std::string> ReadAutomaticReconstructorFlags(const CommandLineWords& words) {
  po::options_description known;
  for (const auto& [name, extractor_flag] : kReconstructorToExtractorFlagNames)
    known.add_options()(name, po::value<std::string>());
  for (const char* name : {"workspace_path", "project_path", "data_type", "quality", "extraction",
                           "matching", "use_gpu", "gpu_index", "num_threads", "random_seed"}) {
    known.add_options()(name, po::value<std::string>());
  }
  std::map<std::string, std::string> flags;
  const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  for (const po::option& option : po::command_line_parser(words)
                                      .options(known)
                                      .style(style)
                                      .allow_unregistered()
                                      .run()
                                      .options) {
    if (!option.unregistered && !option.value.empty()) flags[option.string_key] = option.value[0];
  }
  if (!flags["project_path"].empty()) {
    for (const IniEntry& entry : ReadIni(flags["project_path"])) {
      if (entry.section.empty()) flags.emplace(entry.name, entry.value);
    }
  }
  return flags;
}

}  // namespace

std::vector<CommandLineWords> ExtractAndMatchCommandLines(const CommandLineWords& words) {
  if (AsksForHelp(words)) return {};
  std::map<std::string, std::string> flags = ReadAutomaticReconstructorFlags(words);
  if (!std::filesystem::is_directory(flags["workspace_path"]))
    Fail<UsageError>("--workspace_path must name a folder");
  const auto command = [&](const char* name, const char* section) {
    CommandLineWords line{name, "--database_path", flags["workspace_path"] + "/database.db"};
    for (const char* flag : {"use_gpu", "gpu_index", "num_threads"}) {
      if (!flags[flag].empty())
        line.push_back(fmt::format("--{}.{}={}", section, flag, flags[flag]));
    }
    return line;
  };
  CommandLineWords extractor = command("feature_extractor", "FeatureExtraction");
  for (const auto& [name, extractor_flag] : kReconstructorToExtractorFlagNames) {
    if (!flags[name].empty())
      extractor.push_back(fmt::format("--{}={}", extractor_flag, flags[name]));
  }
  const bool is_video = boost::iequals(flags["data_type"], "video");
  CommandLineWords matcher =
      command(is_video ? "sequential_matcher" : "exhaustive_matcher", "FeatureMatching");
  if (!flags["random_seed"].empty()) matcher.push_back("--random_seed=" + flags["random_seed"]);
  const std::string quality = boost::to_lower_copy(flags["quality"]);
  if (quality == "low" || quality == "medium") {
    extractor.push_back(
        fmt::format("--FeatureExtraction.max_image_size={}", quality == "low" ? 1000 : 1600));
  } else {
    matcher.emplace_back("--FeatureMatching.guided_matching=1");
  }
  std::vector<CommandLineWords> commands;
  if (ParseBool("extraction", flags["extraction"])) commands.push_back(std::move(extractor));
  if (ParseBool("matching", flags["matching"])) commands.push_back(std::move(matcher));
  return commands;
}

}  // namespace tiepoint::cli
