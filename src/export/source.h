#pragma once

#include <map>

#include "export/export.h"
#include "tiepoint/gps.h"
#include "tiepoint/tracks.h"

namespace tiepoint::exports {

// An image to export, with what the export formats need to know about it.
struct ExportedImage {
  ImageId id;
  // This is the name that the other tool gets.
  std::string name;
  // This is the photo's path within the photo folder.
  std::string photo;
  CameraId camera;
  std::size_t feature_count;
  std::optional<GpsFix> gps;
  FeatureType feature_type;
  // This is true if the other tool cannot read the photo's format, and so gets a JPEG copy.
  bool needs_jpeg_conversion = false;
};

// Two images, as indices into ExportSource::images.
struct ExportedPair {
  std::size_t first;
  std::size_t second;

  auto operator<=>(const ExportedPair&) const = default;
};

// What an export writes: the images that a mapper gets and their published pairs, numbered as the
// formats number them. Arrays are read one at a time, as they are asked for.
class ExportSource {
 public:
  ExportSource(const ExportRequest& request, const ReadModel& database, Progress& progress);

  // Returns an image's features, which counts as a step of progress. An image without descriptors
  // gets zeros.
  Features FeaturesOf(const ExportedImage& image);

  Matches InliersOf(ExportedPair pair) const;

  // Returns the tracks of the published inliers, whose images are indices into `images`.
  TrackObservations ReadTracks() const;

  const Camera& CameraOf(const ExportedImage& image) const { return cameras.at(image.camera); }
  // Tells whether the features are SURF. It looks only at the first image, so the format must have
  // checked that all images have the same feature type.
  bool HasSurfFeatures() const { return images.front().feature_type == FeatureType::kSurf; }
  std::filesystem::path PhotoPathOf(const ExportedImage& image) const {
    return photos / image.photo;
  }
  bool HasPhotoFolder() const { return std::filesystem::is_directory(photos); }

  // Tells whether a tool that makes its own cameras from EXIF would miss what is known of this one.
  bool HasIntrinsicsBeyondExif(CameraId id) const;

  // Tells whether the user gave the camera's intrinsics.
  bool HasUserGivenIntrinsics(CameraId id) const {
    return database_.catalog().cameras.at(id).focal_source == FocalSource::kUser;
  }

  // Returns what is known of the photo behind an image, which may be nothing.
  ImageOrigin OriginOf(const ExportedImage& image) const {
    return database_.catalog().images.at(image.id).origin.value_or(ImageOrigin());
  }

  RigsAndFrames Rigs() const { return database_.Rigs(); }

  Progress& progress() const { return progress_; }

  const ExportRequest& request;
  int threads;
  // This is the absolute path of the photo folder, or empty if that is unknown.
  std::filesystem::path photos;
  // This tells whether SIFT descriptors have the L1-root normalisation, and not Lowe's L2.
  bool is_root_sift = true;
  // These are in natural name order. With a model, they are those of its largest piece.
  std::vector<ExportedImage> images;
  std::map<CameraId, Camera> cameras;
  // These are the pairs with published inliers, sorted, and each with its lower index first.
  std::vector<ExportedPair> pairs;
  // This counts the planned pairs that are yet to be matched, verified or published.
  std::size_t unfinished_pair_count = 0;

 private:
  Progress& progress_;
  const ReadModel& database_;
  bool warned_of_missing_descriptors_ = false;
};

}  // namespace tiepoint::exports
