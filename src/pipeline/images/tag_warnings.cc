#include "pipeline/images/tag_warnings.h"

#include <fmt/format.h>

#include <cstdlib>

namespace tiepoint {

void TagWarnings::Add(std::string_view warning, const std::string& name) {
  Photos& photos = photos_by_warning_[warning];
  if (photos.count++ == 0) photos.first_name = name;
}

void TagWarnings::AddPhoto(const std::string& name, const PhotoMetadata& metadata) {
  const auto add = [&](std::string_view warning) { Add(warning, name); };
  if (metadata.gps_without_hemisphere)
    add("get no position, because their GPS tags do not say N or S, and E or W");
  if (metadata.overrules_exif_position) {
    add("have one position in EXIF and another in DJI's XMP, which is the one used; to use EXIF's, "
        "run `exiftool -XMP-drone-dji:all=` on them");
  }
  if (metadata.has_unreadable_xmp)
    add("have a panorama's or a drone's XMP tags that are damaged or too long, and so not used");
  if (metadata.projection == PhotoProjection::kPartialPanorama) {
    add("are tagged as cropped or cylindrical panoramas, which no camera model fits; pad them to "
        "the whole equirectangular sphere and correct their GPano tags, or leave them out");
  }
}

void TagWarnings::AddSphericalPhoto(const std::string& name, PhotoProjection projection, int width,
                                    int height) {
  // Resizing may round either side by a pixel.
  if (projection == PhotoProjection::kEquirectangular || std::abs(width - 2 * height) <= 2) return;
  Add("get EQUIRECTANGULAR, but are neither tagged as spherical nor twice as wide as high; if they "
      "are ordinary ones, give --camera-model only with the subfolder or --image-list of the "
      "others",
      name);
}

void TagWarnings::Report(Progress& progress) const {
  for (const auto& [warning, photos] : photos_by_warning_)
    progress.Warning(
        fmt::format("{} photo(s) {} (the first is {})", photos.count, warning, photos.first_name));
}

}  // namespace tiepoint
