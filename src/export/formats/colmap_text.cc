// What COLMAP's feature_importer and matches_importer read.

#include <fmt/ranges.h>

#include "export/conventions.h"
#include "export/descriptors.h"
#include "export/formats/format.h"
#include "geometry/camera_model.h"

namespace tiepoint::exports {
namespace {

void Check(const Source& source, Limits& limits) {
  limits.NeedSift();
  limits.NeedSafeNames();
  limits.NeedNoSpaces();
  if (!source.l1_root)
    limits.Warn("the descriptors are L2, where COLMAP's own are L1-root by default");
  if (const auto old = source.request.out / "database.db"; std::filesystem::exists(old)) {
    limits.Warn(fmt::format("remove {} first, or COLMAP will keep its features", old.string()));
  }
  if (source.cameras.size() > 1) {
    limits.Warn("feature_importer takes only one camera, so it will make its own from EXIF");
  }
}

std::string CameraFlags(const Source& source) {
  if (source.cameras.size() > 1) return "";
  const Camera& camera = source.cameras.begin()->second;
  std::string flags = fmt::format(" --ImageReader.single_camera 1 --ImageReader.camera_model {}",
                                  InfoOf(camera.model).name);
  if (!camera.focal_known) return flags;
  return fmt::format("{} --ImageReader.camera_params {}", flags, fmt::join(camera.params, ","));
}

Commands Write(Source& source, StagedOutput& out) {
  for (const Image& image : source.images) {
    const Features features = source.FeaturesOf(image);
    out.Write("features/" + image.name + ".txt", [&](Sink& file) {
      file.Print("{} {}\n", features.keypoints.size(), kSiftSize);
      for (std::size_t i = 0; i < features.keypoints.size(); ++i) {
        const Keypoint& point = features.keypoints[i];
        file.Print("{} {} {} {} {}\n", point.x, point.y, point.scale, PositiveAngle(point.angle),
                   fmt::join(SiftOf(features)[i], " "));
      }
    });
  }
  out.Write("matches.txt", [&](Sink& file) {
    for (const Pair pair : source.pairs) {
      file.Print("{} {}\n", source.images[pair.first].name, source.images[pair.second].name);
      PrintMatches(source.InliersOf(pair), file);
      file.Print("\n");
    }
  });
  if (std::filesystem::is_directory(source.photos)) out.Link("images", source.photos);

  const std::string database = "--database_path " + ShellQuoted(out / "database.db");
  const std::string photos = "--image_path " + ShellQuoted(source.photos);
  return {fmt::format("colmap feature_importer {} {} --import_path {}{}", database, photos,
                      ShellQuoted(out / "features"), CameraFlags(source)),
          fmt::format("colmap matches_importer {} --match_list_path {} --match_type inliers",
                      database, ShellQuoted(out / "matches.txt")),
          fmt::format("colmap mapper {} {} --output_path {}", database, photos,
                      ShellQuoted(out.folder()))};
}

}  // namespace

extern const Format kColmapText{"colmap-text", Check, Write};

}  // namespace tiepoint::exports
