#pragma once

#include "pairing/codebook.h"
#include "store/read_model.h"
#include "tiepoint/options.h"

namespace tiepoint {

// A placed image, with only those of its features that show a point.
struct ReferenceImage {
  // This has the refined intrinsics.
  Camera camera;
  // This has the photo's EXIF tags, and is empty if they are unknown.
  ImageOrigin origin;
  Descriptors descriptors = {};
  std::vector<std::uint32_t> point_of_descriptor = {};
};

// The largest piece of a database's model, as localisation needs it.
class LoadedModel {
 public:
  // Throws if the database has no current model, or no descriptors that new ones can be matched
  // with.
  LoadedModel(const ReadModel& database, int threads, const std::stop_token& stop);

  // These are the options with which new features compare to the stored ones.
  const FeatureOptions& feature_options() const { return feature_options_; }
  const MatchOptions& match_options() const { return match_options_; }

  const std::vector<ReferenceImage>& images() const { return images_; }
  const std::array<double, 3>& PositionOf(std::uint32_t point) const {
    return points_.positions[point];
  }

  // Returns at most `count` images, those that look most like the features first.
  std::vector<std::size_t> MostSimilarImages(const Descriptors& descriptors, std::size_t count);

  // Returns the images that show any of the points, those that show the most first.
  std::vector<std::size_t> ImagesThatShow(std::span<const std::uint32_t> points) const;

 private:
  void IndexByAppearance(const std::stop_token& stop);

  int threads_;
  FeatureOptions feature_options_;
  MatchOptions match_options_;
  std::vector<ReferenceImage> images_;
  // The observations number the images as `images_` does.
  ModelPoints points_;
  std::unique_ptr<SignatureEncoder> encoder_;
  // This has each image's signature, and then one for the photo that is being looked for.
  std::vector<ImageSignature> signatures_;
};

}  // namespace tiepoint
