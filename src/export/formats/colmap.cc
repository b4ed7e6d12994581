// Exports a copy of the database in the layout that one version of COLMAP would create itself.

#include <algorithm>

#include "base/fail.h"
#include "database/native_copy.h"
#include "export/colmap_inputs.h"
#include "export/conventions.h"
#include "export/formats/format.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint::exports {
namespace {

constexpr std::array kColmapExportOptions{ExportFormatOption{
    "colmap-version", "3.8|3.13|4", "the release whose tables to write", "3.13"}};

ColmapLayout RequestedColmapLayout(const ExportRequest& request) {
  const std::string& version = request.format_options.at("colmap-version");
  if (version == "3.8") return ColmapLayout::kVersion3Dot8;
  if (version == "3.13") return ColmapLayout::kVersion3Dot13;
  Require(version == "4", "colmap-version", version, "3.8, 3.13 or 4");
  return ColmapLayout::kVersion4;
}

void CheckColmapLimits(const ExportSource& source, ExportLimitChecker& limits) {
  const ColmapLayout layout = RequestedColmapLayout(source.request);
  for (const auto& [id, camera] : source.cameras) {
    if (ColmapKnowsModel(layout, camera.model)) continue;
    limits.AddBlockingProblem(
        fmt::format("camera {} is {}, a model that COLMAP {} lacks; give --colmap-version 4", id,
                    Name(camera.model), source.request.format_options.at("colmap-version")));
  }
  const auto has_several_cameras = [](const auto& rig) {
    return !rig.second.other_cameras.empty();
  };
  if (layout == ColmapLayout::kVersion3Dot8 &&
      std::ranges::any_of(source.Rigs().rigs, has_several_cameras)) {
    limits.Warn("COLMAP 3.8's database has no rigs, so its mapper places each camera on its own");
  }
  limits.RequireOutputIsNoFolder("database file");
  if (std::ranges::count(source.images, FeatureType::kSurf, &ExportedImage::feature_type) > 0) {
    limits.Warn("COLMAP's mappers take SURF features, but its matchers do not");
  }
  if (std::ranges::count(source.images, FeatureType::kLearned, &ExportedImage::feature_type) > 0) {
    limits.Warn("COLMAP's mappers take these learned features, but its matchers do not");
  }
  // SQLite would apply an old database's write-ahead log or journal to the new file of that name.
  const std::string out = source.request.out;
  for (const std::string& log : {out + "-wal", out + "-journal"}) {
    if (std::filesystem::exists(log))
      limits.AddBlockingProblem(log + " is there: the old database is open, or was not closed");
  }
}

ShellCommands WriteColmap(ExportSource& source, StagedOutput& out) {
  const std::filesystem::path name = source.request.out.filename();
  WriteCopyInColmapLayout(source.request.database, out.ReserveStagingPath(name),
                          RequestedColmapLayout(source.request));
  return {fmt::format("mkdir -p {}", ShellQuoted(out / "sparse")),
          fmt::format("colmap mapper --database_path {} --image_path {} --output_path {}",
                      ShellQuoted(out / name), ShellQuoted(source.photos),
                      ShellQuoted(out / "sparse"))};
}

}  // namespace

extern const ExportFormat kColmapExport{.name = "colmap",
                                        .check = CheckColmapLimits,
                                        .write = WriteColmap,
                                        .options = kColmapExportOptions,
                                        .output_is_single_file = true};

}  // namespace tiepoint::exports
