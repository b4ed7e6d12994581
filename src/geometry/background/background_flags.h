#pragma once

// Tells a photo's keypoints on the still background of its station from those on what moves.

#include <cstdint>
#include <span>
#include <vector>

#include "geometry/background/tripod_stations.h"

namespace tiepoint {

// A photo's keypoints, moved to where the first photo of its station would show them, and sorted
// into square buckets so that those near a place are found quickly.
class SteadiedKeypoints {
 public:
  SteadiedKeypoints(const View& view, const TripodJitter& jitter);

  std::span<const Keypoint> points() const { return points_; }

  // Tells whether a steadied keypoint of another photo recurs in this one.
  bool Has(const Keypoint& point) const;

  // Returns the indices of up to `count` keypoints that are nearest to one, but not on its spot or
  // further from it than the neighbouring buckets.
  std::vector<std::uint32_t> NearestTo(const Keypoint& point, std::size_t count) const;

 private:
  int BucketAlong(float position, int axis) const;
  template <class Visit>
  void ForEachNear(const Keypoint& point, float radius_px, const Visit& visit) const;

  std::vector<Keypoint> points_;
  double pixel_size_;
  float bucket_side_px_;
  std::array<int, 2> bucket_counts_;
  // These are the keypoints' indices by bucket, row after row, and where each bucket starts there.
  std::vector<std::uint32_t> indices_;
  std::vector<std::uint32_t> bucket_starts_;
};

// A photo is compared with at most this many others of its station.
inline constexpr std::size_t kMaxPhotosComparedForBackground = 16;

// Returns a flag for each of the photo's keypoints, which is 1 if it lies on the background.
// `others` are at least one, and at most kMaxPhotosComparedForBackground.
std::vector<std::uint8_t> FlagBackgroundKeypoints(const SteadiedKeypoints& photo,
                                                  std::span<const SteadiedKeypoints* const> others);

}  // namespace tiepoint
