#pragma once

#include "features/extractor.h"
#include "image/photo.h"
#include "multiview/alignment/localization.h"
#include "pipeline/localize/loaded_model.h"

namespace tiepoint {

// Finds the poses of photos in a database's model, one at a time.
class PhotoLocalizer {
 public:
  // The device must be open. The database is closed again when this returns.
  PhotoLocalizer(const std::filesystem::path& database, Device device, int threads,
                 const std::stop_token& stop = {});

  // `camera` is as Localizer::Localize() takes it. Errors do not name the photo.
  Localization Localize(const Photo& photo, const std::optional<Camera>& camera);
  Localization Localize(const ImageView& image, const std::optional<Camera>& camera);

  std::size_t image_count() const { return model_.images().size(); }

 private:
  // The matches of the present photo with the images that have been tried.
  struct Search {
    std::unique_ptr<LoadedImage> photo;
    double pixel_size = 1;
    std::vector<std::size_t> images = {};
    std::vector<std::vector<PointMatch>> matches = {};
  };

  Localization Localize(const ImageView& image, const ImageView& mask,
                        const PhotoMetadata& metadata, const std::optional<Camera>& camera);

  // Tells whether the photo could be from one of the model's spherical cameras.
  bool MayShareSphericalCamera(const ImageView& image, const PhotoMetadata& metadata) const;

  // Finds the photo's features, and returns the pixel size of the image in which it did.
  double ExtractFeatures(const ImageView& image, const KeypointConstraints& constraints,
                         bool is_spherical);

  // Matches the photo with the first `count` of the candidates that have not been tried, and
  // returns whether there were any.
  bool MatchWithMore(std::span<const std::size_t> candidates, std::size_t count, Search& search);

  CameraCandidates CamerasFor(const ImageView& image, const PhotoMetadata& metadata,
                              const std::optional<Camera>& given, const Search& search) const;

  int threads_;
  LoadedModel model_;
  bool extracts_on_cuda_;
  std::unique_ptr<Extractor> extractor_;
  std::unique_ptr<Matcher> matcher_;
  Features features_;
};

}  // namespace tiepoint
