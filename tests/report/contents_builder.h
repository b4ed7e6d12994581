#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "report/contents.h"

namespace tiepoint::report {

// Builds the contents of a report by hand. Each image starts with 1,000 sharp features and no
// pairs.
class ContentsBuilder {
 public:
  explicit ContentsBuilder(std::size_t images) {
    contents_.cameras[1].camera.focal_known = true;
    for (std::size_t i = 0; i < images; ++i) {
      ReportImage& image = contents_.images.emplace_back(
          ReportImage{static_cast<ImageId>(i), {std::to_string(i), 1, 1000, {}}});
      image.keypoints.resize(1000);
      image.finest_decile_keypoint_scale = 1;
    }
  }

  ReportImage& operator[](std::size_t image) { return contents_.images[image]; }

  void Pair(std::size_t a, std::size_t b, std::optional<int> inliers,
            PairKind kind = PairKind::kCalibrated, PairOutcome outcome = PairOutcome::kVerified) {
    PairRecord record;
    record.match_count = inliers;
    record.verified_inlier_count = inliers;
    record.published_inlier_count = inliers.value_or(0);
    record.outcome = outcome;
    contents_.pairs.push_back({a, b, record, kind});
  }

  // Joins `count` images, from the index `first` on, into a cycle.
  void Ring(std::size_t first, std::size_t count, int inliers = 200,
            PairKind kind = PairKind::kCalibrated) {
    for (std::size_t i = 0; i < count; ++i) Pair(first + i, first + (i + 1) % count, inliers, kind);
  }

  ReportPair& LastPair() { return contents_.pairs.back(); }
  CameraRecord& CameraWithId(CameraId id) { return contents_.cameras[id]; }

  // Makes a sound piece of `count` images, from the index `first` on, which their pairs so far fit.
  ReportPiece& Place(std::size_t first, std::size_t count, PairFit fit = {.parallax_degrees = 20}) {
    contents_.is_aligned = true;
    ReportPiece& piece = contents_.pieces.emplace_back(ReportPiece{.median_points_per_image = 500,
                                                                   .median_parallax_degrees = 20,
                                                                   .mean_error_px = 0.5,
                                                                   .mean_error_working_px = 0.5});
    for (std::size_t i = first; i < first + count; ++i) {
      piece.images.push_back(i);
      contents_.images[i].placement.emplace().piece = contents_.pieces.size() - 1;
      contents_.images[i].is_firmly_held = true;
    }
    for (ReportPair& pair : contents_.pairs) {
      if (std::ranges::count(piece.images, pair.first) *
              std::ranges::count(piece.images, pair.second) >
          0)
        pair.fit = fit;
    }
    return piece;
  }

  void LeaveUnplaced(std::size_t first, std::size_t count, UnplacedReason reason) {
    contents_.is_aligned = true;
    for (std::size_t i = first; i < first + count; ++i)
      contents_.images[i].unplaced_reason = reason;
  }

  // Returns the contents with the images' lists of pairs filled in. Call it only once.
  const ReportContents& Linked() {
    contents_.IndexPairsByImage();
    return contents_;
  }

 private:
  ReportContents contents_;
};

// Adds `count` orange points, each of which all these images show.
inline void AddPoints(int count, const std::vector<std::uint32_t>& images, ModelPoints& points) {
  for (int i = 0; i < count; ++i) {
    points.positions.push_back({1.0 * i, 5, 0.1 * i * i});
    points.colours.push_back({255, 128, 0});
    for (const std::uint32_t image : images) points.observations.push_back({image, 0});
    points.starts.push_back(points.observations.size());
  }
}

}  // namespace tiepoint::report
