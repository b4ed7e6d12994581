#pragma once

#include <filesystem>
#include <stop_token>
#include <vector>

#include "base/sparse_model.h"
#include "geometry/solvers/models.h"
#include "report/report.h"
#include "store/published_tracks.h"
#include "store/read_model.h"
#include "tiepoint/gps.h"

namespace tiepoint::report {

// A keypoint's position, quantised to kKeypointQuantisationStepsPerSide steps along each side of
// its image to keep the page small.
using QuantisedKeypointPosition = std::array<std::uint16_t, 2>;
constexpr int kKeypointQuantisationStepsPerSide = 1000;

// Where the model has an image.
struct Placement {
  // This is an index into ReportContents::pieces.
  std::size_t piece = 0;
  CameraPose pose;
  // This is the image's camera as the alignment has refined it.
  Camera camera;
};

// How a pair's inliers fit the poses that the model gives its images.
struct PairFit {
  // This is twice the error that alignment allows an observation.
  static constexpr double kMaxAgreeingMisfitPx = 8;

  bool IsContradiction() const { return misfit_px > kMaxAgreeingMisfitPx; }

  // This is the median distance by which the inliers' rays miss each other, in pixels of the
  // working image.
  double misfit_px = 0;
  // This is the median angle between those rays.
  double parallax_degrees = 0;
  // This is the cosine between the baseline and the optical axis that is further from it.
  double forward_motion = 0;
  // This is what CountConflictingCells() returns, for a pair that is firm and fits the poses.
  int conflicting_cells = 0;
};

// What the report knows about one piece of the model.
struct ReportPiece {
  // These are indices into ReportContents::images, and so are those of the points' observations.
  std::vector<std::size_t> images = {};
  ModelPoints points = {};
  FrameSource frame_source = FrameSource::kArbitrary;
  std::size_t median_points_per_image = 0;
  // A point's parallax is the widest angle between two of its rays.
  double median_parallax_degrees = 0;
  // The mean reprojection error is given in pixels of the photos, and of the working images.
  double mean_error_px = 0;
  double mean_error_working_px = 0;
  // This is what LargestCentreUncertainty() returns, for the largest piece alone.
  std::optional<double> centre_uncertainty = {};
  // These are the sets of two or more images that a rig holds together.
  std::vector<std::vector<std::size_t>> rigid_frames = {};
};

// What the report knows about one image.
struct ReportImage {
  // Returns the hash of the photo's file, or 0 if it is unknown.
  Hash file_hash() const { return record.origin ? record.origin->content_hash : 0; }
  // Returns how many of the photo's pixels make one of the working image.
  double pixel_size() const { return record.origin ? record.origin->pixel_size : 1; }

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
  // This is true if the image shows an object that turns before a still background.
  bool has_still_background = false;
  // Once the images are aligned, each that has features has one of these two.
  std::optional<Placement> placement = {};
  std::optional<UnplacedReason> unplaced_reason = {};
  // This is true if the image is in the firm core of its piece, which firm_core.h defines.
  bool is_firmly_held = false;
};

// What the report knows about one planned pair.
struct ReportPair {
  int matches() const { return record.match_count.value_or(0); }
  int inliers() const { return record.InlierCount().value_or(0); }
  // Tells whether the pair still has to be matched, verified or published.
  bool IsUnfinished() const { return record.IsUnfinished(); }
  // Tells whether the pair is accepted, and the model bears it out.
  bool AgreesWithModel() const { return inliers() > 0 && fit && !fit->IsContradiction(); }
  // Returns the index of the pair's other image, given the index of one.
  std::size_t OtherImageIndex(std::size_t image) const { return first + second - image; }

  // These are indices into ReportContents::images. `first` is the image with the lower database id.
  std::size_t first;
  std::size_t second;
  PairRecord record;
  PairKind kind;
  // This is empty unless the pair is accepted or contradicted, and its images are in one piece.
  std::optional<PairFit> fit = {};
};

// Everything in a database that a report needs, except for the matches, which are read pair by
// pair.
struct ReportContents {
  ReportContents() = default;
  ReportContents(const ReadModel& database, const std::stop_token& stop);

  // Derives `pairs_verified`, and each image's `pairs` and `verified_pair_count`, from `pairs`.
  void IndexPairsByImage();

  // Tells whether there are pairs, and all of them have been matched, verified and published.
  bool HasFinishedMatching() const;

  // Returns the connected components of the view graph as indices into `images`, largest first.
  // An isolated image is a component of its own.
  std::vector<std::vector<std::size_t>> ConnectedComponents() const;

  std::string title;
  // These are the images that a mapper gets, in the natural order of their names.
  std::vector<ReportImage> images;
  std::vector<ReportPair> pairs;
  std::size_t pairs_verified = 0;
  // If this is true but there are no pieces, then alignment could place no image.
  bool is_aligned = false;
  std::vector<ReportPiece> pieces;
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
