#include "tiepoint/jobs.h"

#include "base/fail.h"
#include "base/feature_types.h"
#include "pipeline/commands/align.h"
#include "pipeline/commands/export_command.h"
#include "pipeline/commands/json.h"
#include "pipeline/commands/localize.h"
#include "pipeline/commands/report_command.h"
#include "pipeline/commands/run.h"
#include "pipeline/request/request_options.h"

namespace tiepoint {
namespace {

// Parses options that must all belong to one group. `stage` names it in errors.
PipelineSettings ParseOptionsOfGroup(const NamedOptions& options, OptionGroup group,
                                     std::string_view stage) {
  for (const auto& option : options) {
    const auto spec = std::ranges::find(OptionTable(), option.first, &OptionSpec::name);
    if (spec == OptionTable().end() || spec->group != group)
      Fail<OptionError>("{} is not an option of {}", option.first, stage);
  }
  return ParseSettings(options);
}

template <class Work>
auto WithFileErrorsAsError(const Work& work) {
  try {
    return work();
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(error.what());
  }
}

// Completes the request with the options and the caller's control, and returns `perform(request,
// progress)`.
template <class AnyRequest, class Perform>
auto PerformRequest(AnyRequest request, const NamedOptions& options, const job::Control& control,
                    const Perform& perform) {
  SetOptions(options, request);
  request.stop = control.stop;
  Progress silence;
  return WithFileErrorsAsError(
      [&] { return perform(request, control.progress != nullptr ? *control.progress : silence); });
}

job::Result RunJob(JobRequest request, const NamedOptions& options, const job::Control& control,
                   const job::Lists& lists) {
  request.lists = lists;
  const JobSummary summary = PerformRequest(std::move(request), options, control, Run);
  job::Result result{summary.overview.images, summary.overview.pairs_verified, {}, ToJson(summary)};
  for (const SkippedFile& file : summary.work.skipped)
    result.skipped.push_back({file.name, file.cause});
  return result;
}

// Runs a command that extracts features. An extractor gives the feature type, and its identity.
job::Result RunExtractingJob(JobRequest request, NamedOptions options, const job::Control& control,
                             const job::Lists& lists, const job::LearnedExtractor& extractor) {
  if (extractor.extract) {
    constexpr std::size_t kMaxIdentityBytes = 1000;
    const std::string_view learned = Name(FeatureType::kLearned);
    const std::string& features = options.emplace("features", learned).first->second;
    Require(features == learned, "features", features, "left out when an extractor is given");
    if (extractor.identity.empty() || extractor.identity.size() > kMaxIdentityBytes)
      Fail<OptionError>("extractor needs an identity of 1 to {} bytes", kMaxIdentityBytes);
    options["extractor"] = extractor.identity;
    request.extractor = extractor;
  }
  return RunJob(std::move(request), options, control, lists);
}

JobRequest RequestFor(Command command, const job::Path& database, const job::Path& photos = {}) {
  JobRequest request;
  request.command = command;
  request.database = database;
  request.photos = photos;
  return request;
}

}  // namespace

FeatureOptions ParseFeatureOptions(const NamedOptions& options) {
  const FeatureOptions parsed =
      ParseOptionsOfGroup(options, OptionGroup::kFeatures, "feature extraction").extraction;
  for (const auto& [name, value] : options) {
    if (!OptionNamed(name).AppliesTo(parsed.features))
      Fail<OptionError>("{} is not an option of {}", name, Name(parsed.features));
  }
  return parsed;
}

MatchOptions ParseMatchOptions(const NamedOptions& options) {
  return ParseOptionsOfGroup(options, OptionGroup::kMatching, "matching").match;
}

VerifyOptions ParseVerifyOptions(const NamedOptions& options) {
  return ParseOptionsOfGroup(options, OptionGroup::kVerification, "verification").verify;
}

namespace job {

Result Run(const Path& images, const Path& database, const NamedOptions& options,
           const Control& control, const Lists& lists, const LearnedExtractor& extractor) {
  return RunExtractingJob(RequestFor(Command::kRun, database, images), options, control, lists,
                          extractor);
}

Result Extract(const Path& images, const Path& database, const NamedOptions& options,
               const Control& control, const Lists& lists, const LearnedExtractor& extractor) {
  return RunExtractingJob(RequestFor(Command::kExtract, database, images), options, control, lists,
                          extractor);
}

Result Match(const Path& database, const NamedOptions& options, const Control& control,
             const Lists& lists) {
  return RunJob(RequestFor(Command::kMatch, database), options, control, lists);
}

Result Verify(const Path& database, const NamedOptions& options, const Control& control,
              const Lists& lists) {
  return RunJob(RequestFor(Command::kVerify, database), options, control, lists);
}

Result Align(const Path& database, const Path& out, const NamedOptions& options,
             const Control& control, const Lists& lists) {
  const AlignSummary summary =
      PerformRequest(AlignRequest{.database = database, .out = out, .lists = lists}, options,
                     control, tiepoint::Align);
  return {summary.model.images, summary.model.pairs, {}, ToJson(summary)};
}

Result Localize(const Path& database, const std::vector<Path>& photos, const NamedOptions& options,
                const Control& control) {
  const LocalizeSummary summary =
      PerformRequest(LocalizeRequest{database, photos}, options, control, LocalizePhotos);
  Result result{summary.images, 0, {}, ToJson(summary)};
  for (const LocalizedPhoto& photo : summary.photos) {
    if (!photo.result) result.skipped.push_back({photo.name, photo.cause});
  }
  return result;
}

Result Merge(const Path& database, const std::vector<Path>& shards, const NamedOptions& options,
             const Control& control, const Lists& lists) {
  JobRequest request = RequestFor(Command::kMerge, database);
  request.shards = shards;
  return RunJob(std::move(request), options, control, lists);
}

Result Report(const Path& database, const Path& out, const NamedOptions& options,
              const Control& control) {
  const ReportSummary summary =
      PerformRequest(ReportRequest{database, out}, options, control, tiepoint::Report);
  return {summary.images, summary.pairs_verified, {}, ToJson(summary)};
}

Result Import(const Path& source, const Path& database, const NamedOptions& options,
              const Control& control, const Lists& lists) {
  JobRequest request = RequestFor(Command::kImport, database);
  request.source.folder = source;
  return RunJob(std::move(request), options, control, lists);
}

Result Export(const Path& database, const Path& out, const NamedOptions& options,
              const Control& control) {
  ExportRequest request;
  request.database = database;
  request.out = out;
  const ExportSummary summary =
      PerformRequest(std::move(request), options, control, tiepoint::Export);
  return {summary.images, summary.pairs, {}, ToJson(summary)};
}

std::string Info(const Path& database, const std::vector<std::string>& names) {
  return WithFileErrorsAsError([&] {
    return std::visit([](const auto& report) { return ToJson(report); },
                      InspectDatabase(database, names));
  });
}

std::string Devices() { return ToJson(ListDevices()); }

}  // namespace job
}  // namespace tiepoint
