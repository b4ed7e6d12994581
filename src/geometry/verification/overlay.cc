// An overlay is found as the cells of a grid in which matches stay still. Two other things keep
// matches still, and must not be taken for one. The point that a camera is heading for is ringed by
// matches that move slowly, whereas an overlay's edge is abrupt. And the still matches of a camera
// at rest cover most of the picture.

#include "geometry/verification/overlay.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bitset>
#include <numbers>
#include <utility>

#include "base/floor_within.h"
#include "geometry/cameras/lens.h"

namespace tiepoint {
namespace {

using Eigen::Array2f;

constexpr int kOverlayGridCellsPerSide = VerifierTuning::OverlayDetection::kGridSize;
constexpr int kOverlayGridCellCount = kOverlayGridCellsPerSide * kOverlayGridCellsPerSide;

using OverlayGridCellMask = std::bitset<kOverlayGridCellCount>;

Array2f ImageSizePx(const View& view) {
  return Eigen::Array2i(view.camera->width, view.camera->height).cast<float>();
}
Array2f PositionOf(const Keypoint& point) { return {point.x, point.y}; }

int OverlayGridCellAt(const Array2f& position, const Array2f& size) {
  const auto along = [](float share) {
    return FloorWithin(share * kOverlayGridCellsPerSide, kOverlayGridCellsPerSide - 1);
  };
  return along(position.y() / size.y()) * kOverlayGridCellsPerSide + along(position.x() / size.x());
}

// Calls `visit` for the cell and for each of the up to eight that touch it.
template <class Visit>
void ForCellAndAdjacentCells(int cell, const Visit& visit) {
  for (int y = std::max(cell / kOverlayGridCellsPerSide - 1, 0);
       y <= std::min(cell / kOverlayGridCellsPerSide + 1, kOverlayGridCellsPerSide - 1); ++y) {
    for (int x = std::max(cell % kOverlayGridCellsPerSide - 1, 0);
         x <= std::min(cell % kOverlayGridCellsPerSide + 1, kOverlayGridCellsPerSide - 1); ++x) {
      visit(y * kOverlayGridCellsPerSide + x);
    }
  }
}

// Maps a position in the second image to where the first would show the same part of an overlay. On
// photos of different sizes a stamp keeps its distance from the nearest corner or from the middle
// of an edge, either in pixels or in proportion to a side; `scale` says which.
class OverlayPositionMapping {
 public:
  OverlayPositionMapping(const View& first, const View& second, float scale)
      : first_image_size_(ImageSizePx(first)),
        second_image_size_(ImageSizePx(second)),
        second_to_first_scale_(scale) {}

  bool IsIdentity() const { return (first_image_size_ == second_image_size_).all(); }

  // Of the nine points that a stamp may be anchored to, takes the one that lands nearest to `near`.
  Array2f MapToFirstImage(const Array2f& in_second, const Array2f& near) const {
    if (IsIdentity()) return in_second;
    const Array2f anchor =
        (2 * (near - second_to_first_scale_ * in_second) / ImageSizeDifferencePx())
            .round()
            .max(0)
            .min(2) /
        2;
    return second_to_first_scale_ * in_second + anchor * ImageSizeDifferencePx();
  }

 private:
  // Returns how much larger the first image is than the scaled second, nudged away from zero.
  Array2f ImageSizeDifferencePx() const {
    return first_image_size_ - second_to_first_scale_ * second_image_size_ + 1e-3f;
  }

  Array2f first_image_size_;
  Array2f second_image_size_;
  float second_to_first_scale_;
};

// The numbers of still and of slow matches in each cell of the first image.
struct MatchCountsByCell {
  std::array<int, kOverlayGridCellCount> stationary{};
  std::array<int, kOverlayGridCellCount> slow_moving{};
};

// Tells whether enough matches are still to be an overlay. For most pairs nothing else is needed.
bool HasEnoughStillMatches(const View& first, const View& second, std::span<const Match> matches,
                           const OverlayPositionMapping& mapping,
                           const VerifierTuning::OverlayDetection& tuning) {
  const float limit = tuning.max_still_motion_px * static_cast<float>(first.pixel_size);
  const auto count_with = [&](const auto& to_first_image) {
    return std::ranges::count_if(matches, [&](const Match& match) {
      const Array2f position = PositionOf(first.keypoints[match.first]);
      const Array2f other = to_first_image(PositionOf(second.keypoints[match.second]), position);
      return (other - position).matrix().squaredNorm() < limit * limit;
    });
  };
  const auto same = [](const Array2f& in_second, const Array2f& /*near*/) { return in_second; };
  const auto mapped = [&](const Array2f& in_second, const Array2f& near) {
    return mapping.MapToFirstImage(in_second, near);
  };
  return (mapping.IsIdentity() ? count_with(same) : count_with(mapped)) >= tuning.min_still_matches;
}

// Counts the matches by cell and motion.
MatchCountsByCell CountStillAndSlowMatches(const View& first, const View& second,
                                           std::span<const Match> matches,
                                           const OverlayPositionMapping& mapping,
                                           const VerifierTuning::OverlayDetection& tuning) {
  MatchCountsByCell grid;
  const Array2f size = ImageSizePx(first);
  const auto pixel_size = static_cast<float>(first.pixel_size);
  int still_count = 0;
  int slow_count = 0;
  int moderate_count = 0;
  OverlayGridCellMask still_or_slow;
  for (const Match& match : matches) {
    const Array2f position = PositionOf(first.keypoints[match.first]);
    const Array2f other =
        mapping.MapToFirstImage(PositionOf(second.keypoints[match.second]), position);
    const float motion_px = (other - position).matrix().norm() / pixel_size;
    if (motion_px < tuning.max_slow_motion_px) {
      const int cell = OverlayGridCellAt(position, size);
      still_or_slow.set(cell);
      if (motion_px < tuning.max_still_motion_px) {
        ++grid.stationary[cell];
        ++still_count;
      } else {
        ++grid.slow_moving[cell];
        ++slow_count;
      }
    } else if (motion_px < tuning.max_moderate_motion_px) {
      ++moderate_count;
    }
  }
  // Thin lettering over a changing background jitters. So if the slow matches cover little, and few
  // others move just faster, they count as still.
  if (still_count + slow_count >= tuning.still_majority_factor * moderate_count &&
      still_or_slow.count() < tuning.at_rest_share_of_all_cells * kOverlayGridCellCount) {
    for (int cell = 0; cell < kOverlayGridCellCount; ++cell)
      grid.stationary[cell] += std::exchange(grid.slow_moving[cell], 0);
  }
  return grid;
}

// Returns the cells of the first image that an overlay covers or touches.
OverlayGridCellMask FindOverlayCells(const View& first, const MatchCountsByCell& grid,
                                     const VerifierTuning::OverlayDetection& tuning) {
  OverlayGridCellMask overlay;
  OverlayGridCellMask still_cells;
  for (int cell = 0; cell < kOverlayGridCellCount; ++cell) {
    if (grid.stationary[cell] == 0) continue;
    still_cells.set(cell);
    int still_around = 0;
    int slow_around = 0;
    ForCellAndAdjacentCells(cell, [&](int other) {
      still_around += grid.stationary[other];
      slow_around += grid.slow_moving[other];
    });
    if (still_around >=
        std::max(tuning.min_still_matches, tuning.still_majority_factor * slow_around)) {
      ForCellAndAdjacentCells(cell, [&](int other) { overlay.set(other); });
    }
  }
  if (overlay.none()) return {};
  const Array2f size = ImageSizePx(first);
  OverlayGridCellMask with_features;
  for (const Keypoint& point : first.keypoints)
    with_features.set(OverlayGridCellAt(PositionOf(point), size));
  const double cells_of_camera_at_rest =
      std::max(tuning.at_rest_share_of_textured_cells * with_features.count(),
               tuning.at_rest_share_of_all_cells * kOverlayGridCellCount);
  return still_cells.count() < cells_of_camera_at_rest ? overlay : OverlayGridCellMask();
}

// The ground under a spherical camera is near, and moves far between photos. So a match that hardly
// moves there is on the tripod or the operator, even if it sways or has no still neighbours.
void DropMatchesOnCarrier(const View& first, const View& second, Matches& matches) {
  constexpr double kMinDegreesBelowEquator = 30;
  constexpr double kMaxSwayRadians = std::numbers::pi / 180;
  const Lens first_lens(*first.camera);
  const Lens second_lens(*second.camera);
  const double highest_row = first.camera->height * (0.5 + kMinDegreesBelowEquator / 180);
  std::erase_if(matches, [&](const Match& match) {
    const Keypoint& from = first.keypoints[match.first];
    const Keypoint& to = second.keypoints[match.second];
    return from.y > highest_row &&
           (first_lens.Unproject({from.x, from.y}).ray - second_lens.Unproject({to.x, to.y}).ray)
                   .norm() < kMaxSwayRadians;
  });
}

}  // namespace

Matches WithoutOverlay(const View& first, const View& second, std::span<const Match> matches,
                       const VerifierTuning::OverlayDetection& tuning) {
  Matches kept(matches.begin(), matches.end());
  if (!tuning.enabled) return kept;
  const Array2f size = ImageSizePx(first);
  const Array2f ratios = size / ImageSizePx(second);
  std::vector<float> scales{1, ratios.x(), ratios.y()};
  scales.erase(std::unique(scales.begin(), scales.end()), scales.end());

  for (const float scale : scales) {
    const OverlayPositionMapping mapping(first, second, scale);
    if (!HasEnoughStillMatches(first, second, matches, mapping, tuning)) continue;
    const OverlayGridCellMask overlay = FindOverlayCells(
        first, CountStillAndSlowMatches(first, second, matches, mapping, tuning), tuning);
    if (overlay.none()) continue;
    // This also drops the matches that move within the overlay, as between two like letters.
    std::erase_if(kept, [&](const Match& match) {
      const Array2f position = PositionOf(first.keypoints[match.first]);
      return overlay[OverlayGridCellAt(position, size)] &&
             overlay[OverlayGridCellAt(
                 mapping.MapToFirstImage(PositionOf(second.keypoints[match.second]), position),
                 size)];
    });
  }
  if (IsSpherical(first.camera->model) && IsSpherical(second.camera->model))
    DropMatchesOnCarrier(first, second, kept);
  return kept;
}

}  // namespace tiepoint
