#pragma once

#include <optional>

#include "multiview/adjustment/reduced_system.h"

namespace tiepoint {

// Solves a bundle's reduced system under the constraints of its rigs.
//
// One image leads each frame, and the others follow it. That is an image whose pose is held, if the
// frame has one, and else the one with the most measurements. Any further held image stays as it
// is.
class RigSystem {
 public:
  // `layout` must give each image unknowns of its own, as if there were no rigs.
  RigSystem(const Bundle& bundle, const MeasurementIndex& index, const BlockLayout& layout);

  // Puts each image that follows another where its mount says.
  void PlaceFollowers(const BundleRigs& rigs, std::span<BundleImage> images) const;

  // Returns a step for each slot of a system that was linearised at `bundle`, and sets `mounts` to
  // the bundle's after that step. Returns nothing if rounding has left the matrix indefinite.
  std::optional<Eigen::VectorXd> Solve(const ReducedSystem& system, const Bundle& bundle,
                                       int threads, std::vector<BundleMount>& mounts) const;

  // Some consecutive slots of an image, as a linear function of as many consecutive unknowns.
  struct Term {
    using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor,
                                 kMaxFreeIntrinsics, kMaxFreeIntrinsics>;

    int first_slot;
    int first_unknown;
    Matrix derivative;
  };

 private:
  struct Follower {
    MountedImage own;
    MountedImage leader;
    bool has_measurements;
  };

  void ChooseLeaders(const Bundle& bundle, const MeasurementIndex& index);
  std::vector<std::vector<Term>> TermsAt(const Bundle& bundle) const;

  std::vector<Follower> followers_;
  // These are each image's terms that are the same at every pose. Its own pose comes first.
  std::vector<std::vector<Term>> constant_terms_;
  // This has the first of each mount's six unknowns, or BlockLayout::kHeld.
  std::vector<int> unknown_of_mount_;
  int unknown_count_ = 0;
};

}  // namespace tiepoint
