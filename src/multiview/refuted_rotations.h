#pragma once

#include <functional>
#include <span>
#include <vector>

#include "geometry/cameras/view.h"
#include "multiview/rotation_check.h"
#include "tiepoint/options.h"

namespace tiepoint {

using InlierTest =
    std::function<bool(const View& first, const View& second, std::span<const Match> inliers)>;

// Returns what `test` says of the pair of an edge. The caller of `test` owns the views and the
// inliers, so it may load them on demand. It is called from several threads.
using EdgeInspector = std::function<bool(std::size_t edge, const InlierTest& test)>;

struct RefutedRotations {
  RotationCheck check;
  // These are the contradicted edges whose inliers fit no pose with the expected rotation.
  std::vector<std::size_t> edges;
};

// Checks a view graph's rotations, and then each contradicted edge against its own inliers.
RefutedRotations FindRefutedRotations(const ViewGraph& graph, const EdgeInspector& inspect,
                                      const VerifyOptions& options, int threads);

}  // namespace tiepoint
