#include "export/export.h"

#include <array>

#include "base/fail.h"
#include "base/named.h"
#include "export/formats/format.h"

namespace tiepoint {
namespace exports {

// Each format is defined in the file of its name under formats/.
extern const ExportFormat kColmapExport, kColmapTextExport, kOpenMvgExport, kHlocExport,
    kOpenSfmExport, kAliceVisionExport, kVisualSfmExport, kBundlerExport, kTracksExport, kPlyExport,
    kSplatExport;

constexpr std::array kExportFormats{&kColmapExport,    &kColmapTextExport, &kOpenMvgExport,
                                    &kHlocExport,      &kOpenSfmExport,    &kAliceVisionExport,
                                    &kVisualSfmExport, &kBundlerExport,    &kTracksExport,
                                    &kPlyExport,       &kSplatExport};

}  // namespace exports

namespace {

using exports::ExportFormat;
using exports::kExportFormats;

const ExportFormat& ExportFormatNamed(std::string_view name) {
  return *kExportFormats[IndexOfChoice("format", name, ExportFormats())];
}

}  // namespace

ExportRequest WithExportFormatDefaults(ExportRequest request) {
  const ExportFormat& chosen = ExportFormatNamed(request.format);
  for (const ExportFormat* format : kExportFormats) {
    for (const ExportFormatOption& option : format->options) {
      const bool is_given = request.format_options.contains(option.name);
      if (format != &chosen && is_given)
        Fail<OptionError>("{} goes with --format {} alone", option.name, format->name);
      if (is_given) option.check(request.format_options.find(option.name)->second);
      if (format != &chosen || is_given) continue;
      if (!option.default_value)
        Fail<OptionError>("{} is needed for --format {}", option.name, format->name);
      request.format_options.emplace(option.name, *option.default_value);
    }
  }
  return request;
}

std::span<const ExportFormatOption> OptionsOfExportFormat(std::string_view format) {
  return ExportFormatNamed(format).options;
}

bool ExportNeedsModel(std::string_view format) { return ExportFormatNamed(format).needs_model; }

std::vector<std::string_view> ExportFormats() { return NamesOfTableRows(kExportFormats); }

ExportSummary WriteExport(const ExportRequest& request, const ReadModel& database,
                          const std::vector<std::string>& outdated, Progress& progress) {
  const ExportFormat& format = ExportFormatNamed(request.format);
  exports::ExportSource source(request, database, progress);
  exports::ExportLimitChecker limits(source);
  for (const std::string& sentence : outdated) limits.AddBlockingProblem(sentence);
  exports::PlanPhotoConversions(source, format.photo_formats, limits);
  if (const std::size_t pieces = request.model ? request.model->model.pieces.size() : 1; pieces > 1)
    limits.Warn(fmt::format("the model is in {} pieces, and only the largest is written", pieces));
  format.check(source, limits);
  limits.ThrowProblemsOrPrintWarnings(format.name, progress);
  if (format.needs_photos && !std::filesystem::is_directory(source.photos)) {
    progress.Warning(fmt::format("the photos are not in \"{}\"; --images says where they are",
                                 source.photos.string()));
  }
  // Alignment has warned of these already.
  if (source.unfinished_pair_count > 0 && !format.needs_model) {
    progress.Warning(fmt::format(
        "{} pair(s) are not matched, verified or published yet; `tiepoint match` finishes them",
        source.unfinished_pair_count));
  }
  if (source.pairs.empty()) progress.Warning("the database holds no verified pair");

  const std::filesystem::path out = std::filesystem::absolute(request.out);
  StagedOutput output(format.output_is_single_file ? out.parent_path() : out, request.force,
                      request.database, source.photos);
  if (!format.output_is_single_file)
    output.ReplaceEarlierOutput(format.is_file_read_by_target_tool);
  const std::stop_callback on_stop(request.stop, [&] { output.Abandon(); });
  progress.Begin("export", source.images.size(), "images");
  ExportSummary summary{source.images.size(), source.pairs.size(), format.write(source, output)};
  output.Commit();
  return summary;
}

}  // namespace tiepoint
