#pragma once

#include <map>

#include "database/pairs.h"
#include "export/export.h"
#include "tiepoint/gps.h"

namespace tiepoint::exports {

struct Image {
  ImageId id;
  std::string name;
  CameraId camera;
  std::size_t feature_count;
  std::optional<GpsFix> gps;
  FeatureType feature_type;
  Hash fitting_photo;  // Content that is known to have the size of its camera, or 0.
};

// Places in Source::images.
struct Pair {
  std::size_t first;
  std::size_t second;

  auto operator<=>(const Pair&) const = default;
};

// A database as the formats see it. Blobs are read one at a time, as they are asked for.
class Source {
 public:
  Source(const ExportRequest& request, Progress& progress);

  // Counts as a step of progress. An image without descriptors gets zeros.
  Features FeaturesOf(const Image& image);

  Matches InliersOf(Pair pair) const;

  const Camera& CameraOf(const Image& image) const { return cameras.at(image.camera); }
  // For a format that has checked that all images have one type.
  bool HoldsSurf() const { return images.front().feature_type == FeatureType::kSurf; }
  std::filesystem::path PhotoOf(const Image& image) const { return photos / image.name; }

  const ExportRequest& request;
  std::filesystem::path photos;  // Absolute; empty if unknown.
  bool l1_root = true;           // Or else the descriptors are plain SIFT.
  std::vector<Image> images;     // Those with features, in natural name order.
  std::map<CameraId, Camera> cameras;
  std::vector<Pair> pairs;  // The verified ones, in order, each with its lower place first.
  std::size_t unfinished_pairs = 0;

 private:
  Progress& progress_;
  mutable Connection db_;
  bool warned_of_zeros_ = false;
};

}  // namespace tiepoint::exports
