#pragma once

// The mistakes that people make when they convert poses from one convention to another.

#include <functional>
#include <string>
#include <vector>

#include "geometry/solvers/models.h"

namespace tiepoint {

// Returns the pose that was meant by one that was read.
using PoseCorrection = std::function<CameraPose(const CameraPose&)>;

struct PoseMistake {
  // This is a clause for the user.
  std::string description;
  PoseCorrection correct;
};

// Returns the mistakes, with the simplest and commonest first.
std::vector<PoseMistake> CommonPoseMistakes();

}  // namespace tiepoint
