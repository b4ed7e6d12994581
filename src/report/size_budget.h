#pragma once

// Decides how much of a database the report shows, so that its file stays under 10 MB for a few
// hundred images, and under 5 KB an image for many.

#include <vector>

#include "report/contents.h"

namespace tiepoint::report {

// Upper limits on what the page of a collection with a given number of images may hold.
struct ReportSizeBudget {
  explicit ReportSizeBudget(std::size_t images);

  std::size_t bytes_per_thumbnail;
  std::size_t keypoints_per_image;
  std::size_t max_listed_pairs;
  std::size_t max_drawn_matches;
  std::size_t max_drawn_points;
};

// A pair that the page lists, with the size of the sample of its matches that the page can draw.
struct PairShownInReport {
  const ReportPair* pair;
  std::size_t matches_to_draw;
};

// Chooses the pairs that fit the budget, and returns them in the order of ReportContents::pairs.
// The conflicts come first, and then every image's best pair before any image's second best.
std::vector<PairShownInReport> ChoosePairsToShow(const ReportContents& contents,
                                                 std::span<const ConflictingPair> conflicts,
                                                 const ReportSizeBudget& budget);

}  // namespace tiepoint::report
