// Exports the text files that COLMAP's feature_importer and matches_importer read.

#include <fmt/ranges.h>

#include <algorithm>

#include "export/colmap_inputs.h"
#include "export/conventions.h"
#include "export/descriptors.h"
#include "export/formats/format.h"

namespace tiepoint::exports {
namespace {

void CheckColmapTextLimits(const ExportSource& source, ExportLimitChecker& limits) {
  limits.RequireSiftFeatures();
  limits.RequireNamesStayInsideFolder();
  limits.RequireNamesWithoutSpaces();
  if (!source.is_root_sift)
    limits.Warn("the descriptors are L2, where COLMAP's own are L1-root by default");
}

// Returns the flags that describe the camera to feature_importer, each with a space before it.
std::string FeatureImporterCameraFlags(const ExportSource& source,
                                       const ColmapImporterCamera& camera) {
  std::string flags = source.cameras.size() == 1 ? " --ImageReader.single_camera 1" : "";
  if (!camera.model.empty()) flags += " --ImageReader.camera_model " + camera.model;
  if (!camera.params.empty()) flags += " --ImageReader.camera_params " + camera.params;
  return flags;
}

// Implements ExportFormat::is_file_read_by_target_tool. An old database.db counts, because COLMAP
// would keep its features and ignore the exported ones.
bool IsReadByColmapImporters(const std::filesystem::path& name) {
  return *name.begin() == "images" || name.native().starts_with("database.db") ||
         (*name.begin() == "features" && name.extension() == ".txt");
}

// Tells whether feature_importer can be pointed at the photo folder itself, which needs every photo
// to be an unconverted file and not a link. OUT/images will not do for it, because COLMAP 3.13
// names a linked photo after the link's target.
bool CanColmapImportFromPhotoFolder(const ExportSource& source) {
  const std::filesystem::path folder = std::filesystem::weakly_canonical(source.photos);
  return !source.HasPhotoFolder() ||
         std::ranges::none_of(source.images, [&](const ExportedImage& image) {
           return image.needs_jpeg_conversion ||
                  std::filesystem::weakly_canonical(source.PhotoPathOf(image)) !=
                      folder / image.name;
         });
}

ShellCommands WriteColmapText(ExportSource& source, StagedOutput& out) {
  for (const ExportedImage& image : source.images) {
    const Features features = source.FeaturesOf(image);
    out.Write("features/" + image.name + ".txt", [&](OutputFileWriter& file) {
      file.Print("{} {}\n", features.keypoints.size(), kSiftSize);
      for (std::size_t i = 0; i < features.keypoints.size(); ++i) {
        const Keypoint& point = features.keypoints[i];
        file.Print("{} {} {} {} {}\n", point.x, point.y, point.scale,
                   WrapAngleToZeroTwoPi(point.angle),
                   fmt::join(SiftDescriptorsOf(features)[i], " "));
      }
    });
  }
  out.Write("matches.txt", [&](OutputFileWriter& file) {
    for (const ExportedPair pair : source.pairs) {
      file.Print("{} {}\n", source.images[pair.first].name, source.images[pair.second].name);
      PrintMatches(source.InliersOf(pair), file);
      file.Print("\n");
    }
  });
  const std::string database = "--database_path " + ShellQuoted(out / "database.db");
  const std::string photos =
      "--image_path " + ShellQuoted(LinkOrConvertPhotosForColmap(source, out));
  const std::string mapper = fmt::format("colmap mapper {} {} --output_path {}", database, photos,
                                         ShellQuoted(out.folder()));
  const std::optional<ColmapImporterCamera> camera = ColmapImporterCameraOf(source);
  if (!camera || !CanColmapImportFromPhotoFolder(source)) {
    WriteColmapDatabaseCopy(source, out);
    return {mapper};
  }
  out.Write("image_list.txt", [&](OutputFileWriter& file) {
    for (const ExportedImage& image : source.images) file.Print("{}\n", image.name);
  });
  return {fmt::format(
              "colmap feature_importer {} --image_path {} --image_list_path {} --import_path {}{}",
              database, ShellQuoted(source.photos), ShellQuoted(out / "image_list.txt"),
              ShellQuoted(out / "features"), FeatureImporterCameraFlags(source, *camera)),
          fmt::format("colmap matches_importer {} --match_list_path {} --match_type inliers",
                      database, ShellQuoted(out / "matches.txt")),
          mapper};
}

}  // namespace

extern const ExportFormat kColmapTextExport{.name = "colmap-text",
                                            .check = CheckColmapTextLimits,
                                            .write = WriteColmapText,
                                            .photo_formats = kColmapPhotoFormats,
                                            .is_file_read_by_target_tool = IsReadByColmapImporters};

}  // namespace tiepoint::exports
