#include "pipeline/request/request_options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "export/readers/reader.h"
#include "pipeline/runtime/device_choice.h"
#include "pipeline/runtime/runtime.h"

namespace tiepoint {
namespace {

using enum Command;
using OptionText = const std::string&;

constexpr const char* kImagesOptionHelp = "the folder of photos, if it has moved";
constexpr const char* kResetOptionHelp = "restore a stored option's default; may be repeated";
constexpr const char* kThreadsOptionHelp =
    "the number of CPU threads; 0 uses every core (default 0)";

// Parses a size such as 512M, 8G or 1.5GiB into bytes.
std::size_t ParseByteSize(std::string_view option, OptionText text) {
  std::string digits = boost::to_upper_copy(text);
  boost::trim_right_if(digits, boost::is_any_of("IB"));
  const std::size_t unit =
      digits.empty() ? std::string::npos : std::string_view("KMGT").find(digits.back());
  const auto number = ParseNumber<double>(boost::trim_copy(digits.substr(0, digits.size() - 1)));
  const double bytes = unit != std::string::npos && number
                           ? std::ldexp(*number, 10 * static_cast<int>(unit + 1))
                           : 0;
  Require(bytes >= 1 << 20 && bytes < 1e18, option, text, "a size from 1M up, such as 512M or 8G");
  return static_cast<std::size_t>(bytes);
}

template <class AnyRequest>
void ParseThreadsOption(AnyRequest& request, OptionText text) {
  request.threads = ParseNumber<int>(text).value_or(-1);
  Require(request.threads >= 0 && request.threads <= kMaxThreads, "threads", text,
          fmt::format("a whole number from 0 to {}", kMaxThreads));
}

template <class AnyRequest>
void ParseDeviceOption(AnyRequest& request, OptionText text) {
  request.devices = ParseDevices(text);
}

void ParseShardOption(JobRequest& request, OptionText text) {
  const std::size_t slash = text.find('/');
  const std::optional<int> index = ParseNumber<int>(text.substr(0, slash));
  const std::optional<int> count = ParseNumber<int>(text.substr(slash + 1));
  if (slash == std::string::npos || !index || !count)
    Fail<OptionError>("shard is \"{}\", but must be I/N, such as 0/4", text);
  request.shard = Shard{*index, *count};
}

bool CommandTakesStoredOption(Command command, std::string_view name) {
  const auto spec = std::ranges::find(OptionTable(), name, &OptionSpec::name);
  return spec != OptionTable().end() && CommandTakesOptionGroup(command, spec->group);
}

void ParseResetOption(JobRequest& request, OptionText text) {
  if (!text.empty()) boost::split(request.reset, text, boost::is_any_of(","));
  for (const std::string& name : request.reset) {
    Require(CommandTakesStoredOption(request.command, name), "reset", fmt::format("\"{}\"", name),
            "one of this command's stored options");
  }
}

bool AlignTakesStoredOption(std::string_view name) {
  const auto spec = std::ranges::find(OptionTable(), name, &OptionSpec::name);
  return spec != OptionTable().end() && AlignTakesOptionGroup(spec->group);
}

void SetStoredOptionOfAlign(AlignRequest& request, OptionText name, OptionText value) {
  if (!request.options.emplace(name, value).second)
    Fail<OptionError>("{} is both given and reset", name);
}

void ParseResetOptionOfAlign(AlignRequest& request, OptionText text) {
  std::set<std::string> names;
  if (!text.empty()) boost::split(names, text, boost::is_any_of(","));
  for (const std::string& name : names) {
    Require(AlignTakesStoredOption(name), "reset", fmt::format("\"{}\"", name),
            "one of this command's stored options");
    SetStoredOptionOfAlign(request, name, OptionNamed(name).get({}));
  }
}

// Throws unless the command takes each list that is given, and has no file for it too. The stored
// option of a list is cleared, so that no earlier file is read in its place.
void CheckListsAndClearTheirOptions(const job::Lists& lists, const OptionValues& given,
                                    const std::function<bool(std::string_view)>& takes,
                                    OptionValues& stored) {
  const std::array<std::pair<std::string, bool>, 6> is_list_given{
      {{"image-list", lists.image_list.has_value()},
       {"pair-list", lists.pair_list.has_value()},
       {"poses", lists.poses.has_value()},
       {"positions", lists.positions.has_value()},
       {"exclude-pairs", lists.exclude_pairs.has_value()},
       {"keep-pairs", lists.keep_pairs.has_value()}}};
  for (const auto& [name, is_given] : is_list_given) {
    if (!is_given) continue;
    if (!takes(name)) Fail<OptionError>("{} is not an option of this command", name);
    if (given.contains(name)) Fail<OptionError>("{} is given both as a file and as a list", name);
    if (IsPathOption(name)) stored[name] = "";
  }
}

template <class AnyRequest, auto kField>
void SetTextField(AnyRequest& request, OptionText text) {
  request.*kField = text;
}

template <class AnyRequest, auto kField>
void SetBooleanField(AnyRequest& request, OptionText text) {
  request.*kField = text == "true";
}

// Sets the option with this name, or returns false if the table has no such option.
template <class AnyRequest>
bool SetOptionIfInTable(const std::vector<RequestOption<AnyRequest>>& table, OptionText name,
                        OptionText value, AnyRequest& request) {
  const auto option = std::ranges::find(table, name, &RequestOption<AnyRequest>::name);
  if (option == table.end()) return false;
  Require(!option->value_name.empty() || value == "true" || value == "false", name, value,
          "true or false");
  option->set(request, value);
  return true;
}

template <class AnyRequest>
void SetOptionsFromTable(const std::vector<RequestOption<AnyRequest>>& table,
                         const OptionValues& options, AnyRequest& request) {
  for (const auto& [name, value] : options) {
    if (!SetOptionIfInTable(table, name, value, request))
      Fail<OptionError>("{} is not an option of this command", name);
  }
}

std::string HelpOfPruneOption(Command command) {
  constexpr std::string_view kImages = "the images whose photos are gone or not listed";
  constexpr std::string_view kPairs = "the stored pairs that --pairs no longer chooses";
  if (command == kExtract) return fmt::format("remove {}", kImages);
  if (command == kMatch) return fmt::format("remove {}", kPairs);
  return fmt::format("remove {}, and {}", kImages, kPairs);
}

void RequireFormatOption(const OptionValues& options,
                         const std::vector<std::string_view>& formats) {
  if (!options.contains("format"))
    Fail<OptionError>("format is needed, as one of {}", fmt::join(formats, ", "));
}

}  // namespace

bool CommandTakesOptionGroup(Command command, OptionGroup group) {
  switch (group) {
    case OptionGroup::kPhotos:
    case OptionGroup::kFeatures:
      return command == kRun || command == kExtract;
    case OptionGroup::kCameras:
    case OptionGroup::kKnownPoses:
      return true;
    case OptionGroup::kPairing:
    case OptionGroup::kMatching:
      return command == kRun || command == kMatch || command == kMerge;
    case OptionGroup::kSecondLook:
    case OptionGroup::kGuiding:
      return command != kExtract && command != kImport;
    case OptionGroup::kAlignment:
      return command == kRun;
    default:
      return command != kExtract;
  }
}

std::vector<RequestOption<JobRequest>> RequestOptions(Command command) {
  const bool imports = command == kImport;
  const bool pairs = CommandTakesOptionGroup(command, OptionGroup::kPairing);
  // Each row begins with whether the command takes its option.
  const std::vector<std::pair<bool, RequestOption<JobRequest>>> table{
      {imports,
       {"format", "NAME",
        fmt::format("the format of SOURCE: {}", fmt::join(ImportFormats(), " or ")),
        [](JobRequest& request, OptionText text) { request.source.format = text; }}},
      {imports,
       {"images", "DIR",
        "the folder of photos (default: the one that the database remembers, or SOURCE/images)",
        SetTextField<JobRequest, &JobRequest::photos>}},
      {true,
       {"device", "NAME",
        "where to find and match features: auto, cpu, cuda[:N,...] or opencl[:N,...] (default "
        "auto)",
        ParseDeviceOption<JobRequest>}},
      {true, {"threads", "N", kThreadsOptionHelp, ParseThreadsOption<JobRequest>}},
      {command == kRun,
       {"model", "DIR", "also find the camera poses and 3D points, and write the model to DIR/0",
        SetTextField<JobRequest, &JobRequest::model>}},
      {true,
       {"memory", "SIZE",
        "how much memory to plan for, such as 8G (default: all that the process may use)",
        [](JobRequest& request, OptionText text) {
          request.memory_bytes = ParseByteSize("memory", text);
        }}},
      {true,
       {"gpu-memory", "SIZE", "how much memory to use on each GPU (default: no limit)",
        [](JobRequest& request, OptionText text) {
          request.gpu_memory_bytes = ParseByteSize("gpu-memory", text);
        }}},
      {true, {"reset", "OPTION", kResetOptionHelp, ParseResetOption}},
      {command == kExtract,
       {"shard", "I/N",
        "do only share I of N of the photos, counted from 0; DATABASE is then this shard's own "
        "file",
        ParseShardOption}},
      {command == kMatch,
       {"shard", "I/N", "do only share I of N of the pairs that `merge` planned, counted from 0",
        ParseShardOption}},
      {command == kMatch,
       {"output", "FILE", "where a shard writes its results; DATABASE is then only read",
        SetTextField<JobRequest, &JobRequest::output>}},
      {true,
       {"force", "",
        imports
            ? "replace features that the database holds, and their matches"
            : "allow replacing results that another program wrote, or that belong to other photos",
        SetBooleanField<JobRequest, &JobRequest::force>}},
      {pairs || command == kExtract,
       {"prune", "", HelpOfPruneOption(command), SetBooleanField<JobRequest, &JobRequest::prune>}},
      {pairs,
       {"pair-list", "FILE",
        "match the pairs that this file lists, with two names on each line; others are matched "
        "only if you give --pairs too",
        SetTextField<JobRequest, &JobRequest::pair_list>}},
      {command != kExtract,
       {"recalibrate", "", "estimate the focal lengths again from the present matches",
        SetBooleanField<JobRequest, &JobRequest::recalibrate>}},
  };
  std::vector<RequestOption<JobRequest>> taken;
  for (const auto& [is_taken, option] : table) {
    if (is_taken) taken.push_back(option);
  }
  return taken;
}

std::vector<RequestOption<AlignRequest>> AlignOptions() {
  return {
      {"images", "DIR", kImagesOptionHelp, SetTextField<AlignRequest, &AlignRequest::photos>},
      {"threads", "N", kThreadsOptionHelp, ParseThreadsOption<AlignRequest>},
      {"positions", "FILE",
       "scale, turn and move the model to fit these camera positions, given as lines of name, x, y "
       "and z",
       SetTextField<AlignRequest, &AlignRequest::positions>},
      {"reset", "OPTION", kResetOptionHelp, ParseResetOptionOfAlign},
      {"restart", "", "discard the stored model and its coordinate system, and align from scratch",
       SetBooleanField<AlignRequest, &AlignRequest::restart>},
      {"force", "", "replace a model in DIR that was not written from this database",
       SetBooleanField<AlignRequest, &AlignRequest::force>}};
}

std::vector<RequestOption<LocalizeRequest>> LocalizeOptions() {
  // SetOptions() parses the two together, since each is checked against the other.
  const auto parse_later = [](LocalizeRequest& /*request*/, OptionText /*text*/) {};
  return {
      {"camera-model", "NAME", "the photos' camera model, if it is not SIMPLE_RADIAL", parse_later},
      {"camera-params", "A,B,...",
       "the photos' intrinsics in COLMAP's order (default: those of a camera in the model, or an "
       "estimate)",
       parse_later},
      {"device", "NAME",
       "where to find and match features: auto, cpu, cuda[:N] or opencl[:N] (default auto)",
       ParseDeviceOption<LocalizeRequest>},
      {"threads", "N", kThreadsOptionHelp, ParseThreadsOption<LocalizeRequest>}};
}

std::vector<RequestOption<ExportRequest>> ExportOptions() {
  std::vector<RequestOption<ExportRequest>> options{
      {"format", "NAME", fmt::format("what to write: {}", fmt::join(ExportFormats(), ", ")),
       SetTextField<ExportRequest, &ExportRequest::format>},
      {"images", "DIR", kImagesOptionHelp, SetTextField<ExportRequest, &ExportRequest::photos>},
      {"threads", "N", kThreadsOptionHelp, ParseThreadsOption<ExportRequest>},
      {"force", "", "replace an earlier export, and any files of the same names",
       SetBooleanField<ExportRequest, &ExportRequest::force>}};
  for (const std::string_view format : ExportFormats()) {
    for (const ExportFormatOption& option : OptionsOfExportFormat(format)) {
      std::string help = fmt::format("for {}, {}", format, option.help);
      if (option.default_value) help += fmt::format(" (default {})", *option.default_value);
      options.push_back({option.name, option.value_name, std::move(help),
                         [&option](ExportRequest& request, OptionText text) {
                           request.format_options.emplace(option.name, text);
                         }});
    }
  }
  return options;
}

std::vector<RequestOption<ReportRequest>> ReportOptions() {
  return {{"images", "DIR", kImagesOptionHelp, SetTextField<ReportRequest, &ReportRequest::photos>},
          {"threads", "N", kThreadsOptionHelp, ParseThreadsOption<ReportRequest>},
          {"force", "", "replace a file that is not an earlier report",
           SetBooleanField<ReportRequest, &ReportRequest::force>}};
}

void SetOptions(const OptionValues& options, JobRequest& request) {
  const std::vector<RequestOption<JobRequest>> table = RequestOptions(request.command);
  for (const auto& [name, value] : options) {
    if (SetOptionIfInTable(table, name, value, request)) continue;
    if (!CommandTakesStoredOption(request.command, name))
      Fail<OptionError>("{} is not an option of this command", name);
    request.options[name] = value;
  }
  const auto takes = [&](std::string_view name) {
    return CommandTakesStoredOption(request.command, name) ||
           std::ranges::count(table, name, &RequestOption<JobRequest>::name) > 0;
  };
  CheckListsAndClearTheirOptions(request.lists, options, takes, request.options);
  if (request.shard && (request.lists.image_list || request.lists.poses))
    Fail<OptionError>("shard needs its image list and its poses as files, which `merge` reads too");
  if (request.shard && (request.lists.exclude_pairs || request.lists.keep_pairs))
    Fail<OptionError>("shard takes no list of pairs to exclude or keep; give it to `merge`");
  ValidateOptionValues(request.options);
  if (request.command == kImport) RequireFormatOption(options, ImportFormats());
}

void SetOptions(const OptionValues& options, AlignRequest& request) {
  const std::vector<RequestOption<AlignRequest>> table = AlignOptions();
  for (const auto& [name, value] : options) {
    if (SetOptionIfInTable(table, name, value, request)) continue;
    if (!AlignTakesStoredOption(name))
      Fail<OptionError>("{} is not an option of this command", name);
    SetStoredOptionOfAlign(request, name, value);
  }
  const auto takes = [](std::string_view name) { return name == "poses" || name == "positions"; };
  CheckListsAndClearTheirOptions(request.lists, options, takes, request.options);
  ValidateOptionValues(request.options);
}

void SetOptions(const OptionValues& options, LocalizeRequest& request) {
  SetOptionsFromTable(LocalizeOptions(), options, request);
  Require(request.devices.size() <= 1, "device", "a list", "one device");
  OptionValues of_camera = options;
  std::erase_if(of_camera, [](const auto& option) { return !option.first.starts_with("camera-"); });
  request.camera = ParseSettings(of_camera).cameras;
}

void SetOptions(const OptionValues& options, ExportRequest& request) {
  SetOptionsFromTable(ExportOptions(), options, request);
  RequireFormatOption(options, ExportFormats());
}

void SetOptions(const OptionValues& options, ReportRequest& request) {
  SetOptionsFromTable(ReportOptions(), options, request);
}

}  // namespace tiepoint
