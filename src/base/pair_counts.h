#pragma once

namespace tiepoint {

// How many matches each step of verification saw or kept; -1 for a step that was not taken.
struct PairCounts {
  int on_overlay = -1;
  int coherent = -1;  // Their neighbours agree with them on scale, angle and place.
  int inliers = -1;   // Of the best model, even if they were too few.
  int guided = -1;    // The inliers after guided matching.

  bool operator==(const PairCounts&) const = default;
};

}  // namespace tiepoint
