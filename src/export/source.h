#pragma once

#include <map>

#include "export/export.h"
#include "tiepoint/gps.h"

namespace tiepoint::exports {

struct Image {
  ImageId id;
  std::string name;   // It is the name that the tool gets.
  std::string photo;  // It is the path within the photo folder.
  CameraId camera;
  std::size_t feature_count;
  std::optional<GpsFix> gps;
  FeatureType feature_type;
  bool is_converted = false;  // The tool cannot read the photo, and gets a JPEG copy.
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
  Source(const ExportRequest& request, Connection& db, const Records& records, Progress& progress);

  // Counts as a step of progress. An image without descriptors gets zeros.
  Features FeaturesOf(const Image& image);

  Matches InliersOf(Pair pair) const;

  const Camera& CameraOf(const Image& image) const { return cameras.at(image.camera); }
  // For a format that has checked that all images have one type.
  bool HoldsSurf() const { return images.front().feature_type == FeatureType::kSurf; }
  std::filesystem::path PhotoOf(const Image& image) const { return photos / image.photo; }
  bool HasPhotos() const { return std::filesystem::is_directory(photos); }

  // Tells whether a tool that makes its own cameras from EXIF would miss what is known of this one.
  bool HasCalibration(CameraId id) const;
  bool WasGiven(CameraId id) const {
    return records_.cameras.at(id).focal_source == FocalSource::kUser;
  }

  const ExportRequest& request;
  std::filesystem::path photos;  // Absolute; empty if unknown.
  bool l1_root = true;           // Or else the descriptors are plain SIFT.
  std::vector<Image> images;     // Those that a mapper gets, in natural name order.
  std::map<CameraId, Camera> cameras;
  std::vector<Pair> pairs;  // The verified ones, in order, each with its lower place first.
  std::size_t unfinished_pairs = 0;

 private:
  Progress& progress_;
  Connection& db_;
  const Records& records_;
  bool warned_of_zeros_ = false;
};

}  // namespace tiepoint::exports
