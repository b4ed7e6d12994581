#include "pipeline/images/projection_check.h"

#include <fmt/format.h>

#include "geometry/cameras/camera_model.h"
#include "pipeline/images/tag_warnings.h"

namespace tiepoint {

void WarnOfFeaturesForOtherProjection(const CameraAssignmentRules& rules, const Recipes& recipes,
                                      Store& store, Progress& progress) {
  const Catalog& catalog = store.catalog();
  const CameraChooser chooser(rules, store);
  std::vector<std::string_view> names;
  TagWarnings doubts;
  for (const ImageId id : catalog.ImagesWithFeatures()) {
    const ImageRecord& image = catalog.images.at(id);
    // No later job would extract these again.
    if (!image.origin || image.left_out || image.HasForeignFeatures() ||
        chooser.ImageKeepsForeignCamera(image, *image.origin)) {
      continue;
    }
    const ImageOrigin& origin = *image.origin;
    const bool is_spherical = IsSpherical(catalog.CameraOf(id).model);
    if (origin.recipe != (is_spherical ? recipes.extraction : recipes.spherical_extraction))
      continue;
    names.push_back(image.name);
    if (is_spherical)
      doubts.AddSphericalPhoto(image.name, origin.projection, origin.width, origin.height);
  }
  if (names.empty()) return;
  doubts.Report(progress);
  progress.Warning(fmt::format(
      "{} image(s), such as {}, keep the features that they had before their camera changed to or "
      "from EQUIRECTANGULAR; `tiepoint run` extracts them again",
      names.size(), names.front()));
}

}  // namespace tiepoint
