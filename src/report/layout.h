#pragma once

#include <Eigen/Core>

#include "report/contents.h"

namespace tiepoint::report {

struct Layout {
  std::vector<Eigen::Vector2d> places;  // For each image. x is east or right, and y south or down.
  bool in_metres = false;               // By GPS; an image without it lies among its neighbours.
};

Layout LayOut(const Contents& contents);

// The images, group by group, each after those that it matches best.
std::vector<std::size_t> OrderByLinks(const Contents& contents);

}  // namespace tiepoint::report
