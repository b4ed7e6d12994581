#pragma once

// Finds the images of a piece that its points hold together firmly.
//
// A core grows from one pair, as an incremental mapper's model does: an image joins it if it shows
// enough points that two images of the core show too. Points that only one image on either side of
// a joint shares do not count, because they leave the scale across that joint open.
//
// Guided matching can make many points of a false pair, and so points alone are not enough. The
// core is also cut to the part that pairs with enough unguided inliers connect to its seed.
//
// A rig is a firm joint too: an image brings the others of its frame with it.

#include <span>
#include <utility>
#include <vector>

#include "base/sparse_model.h"

namespace tiepoint::report {

// An image joins a core by at least this many points.
constexpr std::size_t kMinPointsOfFirmJoint = 15;
// Look-alike windows give false pairs of fewer unguided inliers than this.
constexpr std::size_t kMinInliersOfFirmPair = 30;

using ImageIndexPair = std::pair<std::size_t, std::size_t>;
using PointsByImage = std::vector<std::vector<std::uint32_t>>;

// Returns the points that each image shows. The observations must number the images from 0.
PointsByImage IndexPointsByImage(const ModelPoints& points, std::size_t image_count);

// Returns the images of the largest core that grows from one of the first few pairs. A pair whose
// images are both in earlier cores is passed over. The pairs must be those that fit the piece and
// have kMinInliersOfFirmPair, strongest first.
std::vector<std::size_t> FindFirmCore(const ModelPoints& points,
                                      const PointsByImage& points_by_image,
                                      std::span<const ImageIndexPair> firm_pairs,
                                      std::span<const std::vector<std::size_t>> rigid_frames = {});

}  // namespace tiepoint::report
