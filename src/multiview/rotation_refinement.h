#pragma once

#include "multiview/global_rotations.h"

namespace tiepoint {

// Takes averaged rotations on to the robust optimum. AverageRotations() moves one image at a time,
// which is enough to judge the edges, but leaves the drift of a long loop in one place.
void RefineRotations(const ViewGraph& graph, std::vector<Eigen::Quaterniond>& camera_from_world,
                     int threads);

}  // namespace tiepoint
