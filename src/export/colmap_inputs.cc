#include "export/colmap_inputs.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "geometry/cameras/camera_model.h"

namespace tiepoint::exports {

namespace fs = std::filesystem;

bool ColmapKnowsModel(ColmapLayout layout, CameraModel model) {
  if (layout == ColmapLayout::kVersion3Dot8) return model <= CameraModel::kThinPrismFisheye;
  return layout == ColmapLayout::kVersion4 || model <= CameraModel::kRadTanThinPrismFisheye;
}

fs::path LinkOrConvertPhotosForColmap(const ExportSource& source, StagedOutput& out) {
  if (!source.HasPhotoFolder()) return source.photos;
  LinkOrConvertPhotos(source, out, [](const std::string& name) { return "images/" + name; });
  return out / "images";
}

std::optional<ColmapImporterCamera> ColmapImporterCameraOf(const ExportSource& source) {
  const Camera& first = source.cameras.begin()->second;
  const auto is_like_first = [&](const auto& entry) {
    const Camera& camera = entry.second;
    return camera.model == first.model && camera.focal_known == first.focal_known &&
           (!first.focal_known || camera.params == first.params);
  };
  if (std::ranges::all_of(source.cameras, is_like_first)) {
    return ColmapImporterCamera{
        Name(first.model), first.focal_known ? fmt::to_string(fmt::join(first.params, ",")) : ""};
  }
  // The importer makes its cameras from EXIF, which holds no calibration and which a converted
  // photo lacks altogether.
  const bool would_lose_intrinsics =
      std::ranges::any_of(source.images, [&](const ExportedImage& image) {
        return source.HasIntrinsicsBeyondExif(image.camera) ||
               (image.needs_jpeg_conversion && source.CameraOf(image).focal_known);
      });
  return would_lose_intrinsics ? std::nullopt : std::optional(ColmapImporterCamera());
}

fs::path WriteColmapDatabaseCopy(const ExportSource& source, StagedOutput& out) {
  const bool needs_version_4 = std::ranges::any_of(source.cameras, [](const auto& entry) {
    return !ColmapKnowsModel(ColmapLayout::kVersion3Dot13, entry.second.model);
  });
  WriteCopyInColmapLayout(source.request.database, out.ReserveStagingPath("database.db"),
                          needs_version_4 ? ColmapLayout::kVersion4 : ColmapLayout::kVersion3Dot13);
  return out / "database.db";
}

}  // namespace tiepoint::exports
