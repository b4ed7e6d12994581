#pragma once

#include <cmath>
#include <span>

#include "geometry/models.h"

namespace tiepoint {

// An orthonormal basis of the matrices M with second' M first = 0 for every pair.
template <std::size_t kPairs>
std::array<Eigen::Matrix3d, 9 - kPairs> EpipolarNullSpace(std::span<const RayPair, kPairs> pairs) {
  // Gram-Schmidt through the constraints, and on through matrices with no structure, so that no
  // ordinary motion has a zero coefficient in the basis.
  static const std::array<Eigen::Matrix3d, 4> kFillers = [] {
    std::array<Eigen::Matrix3d, 4> fillers;
    for (int i = 0; i < 36; ++i) fillers[i / 9](i % 9) = std::sin(1.0 + i * i);
    return fillers;
  }();
  std::array<Eigen::Matrix3d, 9> all;
  for (std::size_t i = 0; i < kPairs; ++i) all[i] = pairs[i].second * pairs[i].first.transpose();
  std::copy_n(kFillers.begin(), 9 - kPairs, all.begin() + kPairs);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] *= 1 / all[i].norm();
    for (std::size_t j = i + 1; j < all.size(); ++j) {
      all[j] -= all[i].cwiseProduct(all[j]).sum() * all[i];
    }
  }
  std::array<Eigen::Matrix3d, 9 - kPairs> basis;
  std::copy(all.begin() + kPairs, all.end(), basis.begin());
  return basis;
}

}  // namespace tiepoint
