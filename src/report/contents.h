#pragma once

#include <filesystem>
#include <stop_token>
#include <vector>

#include "store/published_tracks.h"
#include "store/read_model.h"
#include "tiepoint/gps.h"
#include "tiepoint/progress.h"

namespace tiepoint::report {

// A keypoint's position, quantised to kKeypointQuantisationStepsPerSide steps along each side of
// its image to keep the page small.
using QuantisedKeypointPosition = std::array<std::uint16_t, 2>;
constexpr int kKeypointQuantisationStepsPerSide = 1000;

// What the report knows about one image.
struct ReportImage {
  // Returns the hash of the photo's file, or 0 if it is unknown.
  Hash file_hash() const { return record.origin ? record.origin->content_hash : 0; }

  ImageId id;
  ImageRecord record;
  std::optional<GpsFix> gps = {};
  std::vector<QuantisedKeypointPosition> keypoints = {};
  // This is the 10th percentile of the keypoints' scales, in pixels of the image that the detector
  // saw. Blur raises it. It is 0 if the scales are unknown.
  double finest_decile_keypoint_scale = 0;
  // This is a WebP file, or empty if the photo could not be used.
  std::string thumbnail = {};
  // This is the standard deviation of the thumbnail's green values, which run from 0 to 255.
  std::optional<double> thumbnail_std_dev = {};
  // These are the image's pairs as indices into ReportContents::pairs, by falling number of inliers
  // and then of raw matches.
  std::vector<std::size_t> pairs = {};
  // This is the number of the image's verified pairs, which come first in `pairs`.
  std::size_t verified_pair_count = 0;
};

// What the report knows about one planned pair.
struct ReportPair {
  int matches() const { return record.match_count.value_or(0); }
  int inliers() const { return record.InlierCount().value_or(0); }
  // Tells whether the pair still has to be matched, verified or published.
  bool IsUnfinished() const { return record.IsUnfinished(); }
  // Returns the index of the pair's other image, given the index of one.
  std::size_t OtherImageIndex(std::size_t image) const { return first + second - image; }

  // These are indices into ReportContents::images. `first` is the image with the lower database id.
  std::size_t first;
  std::size_t second;
  PairRecord record;
  PairKind kind;
};

// Everything in a database that a report needs, except for the matches, which are read pair by
// pair.
struct ReportContents {
  ReportContents() = default;
  ReportContents(const ReadModel& database, const std::stop_token& stop);

  // Derives `pairs_verified`, and each image's `pairs` and `verified_pair_count`, from `pairs`.
  void IndexPairsByImage();

  // Gives each image a thumbnail of at most `max_bytes`, with its masked pixels painted grey.
  // Warns of the photos that cannot be used.
  void AddThumbnails(const std::filesystem::path& folder,
                     const std::map<ImageId, std::filesystem::path>& masks, std::size_t max_bytes,
                     Progress& progress, const std::stop_token& stop);

  // Tells whether the camera may have moved between a pair's photos: the pair is verified, and is
  // neither a pure rotation nor two copies of one file.
  bool MayHaveBaseline(const ReportPair& pair) const;

  // Returns the connected components of the view graph as indices into `images`, largest first.
  // Only pairs with at least `min_inliers` inliers connect, and an isolated image is a component
  // of its own.
  std::vector<std::vector<std::size_t>> ConnectedComponents(int min_inliers = 1) const;

  std::string title;
  // These are the images that a mapper gets, in the natural order of their names.
  std::vector<ReportImage> images;
  std::vector<ReportPair> pairs;
  std::size_t pairs_verified = 0;
  TrackStatistics tracks;
  // This counts the images whose photos have changed or gone since the last job.
  std::size_t outdated_images = 0;
  std::map<CameraId, CameraRecord> cameras;
  // These are the stored options. Paths are cut to their last part, because the page may be shared.
  OptionValues options;
  // These are the files that the last job could not read, with the causes.
  SkippedNamesAndCauses skipped;
  std::vector<std::pair<std::string, double>> stage_seconds;
};

}  // namespace tiepoint::report
