// COLMAP's incremental mapper starts from a pair with at least 100 inliers, a median triangulation
// angle over 16 degrees, and a unit baseline whose component along the view is under 0.95. If no
// pair will do, it halves the first two limits, twice, but it never relaxes the third.

#include "report/colmap_start.h"

#include <fmt/format.h>

#include <algorithm>

namespace tiepoint::report {
namespace {

constexpr int kMinInitialInliers = 25;
constexpr double kMinInitialParallaxDegrees = 4;
constexpr double kMaxInitialForwardMotion = 0.95;

}  // namespace

std::optional<std::string> AdviceIfColmapCannotStart(const ReportContents& contents) {
  std::vector<PairFit> fits;
  for (const ReportPair& pair : contents.pairs) {
    if (pair.fit && pair.AgreesWithModel() &&
        pair.record.PublishedInlierCount() >= kMinInitialInliers)
      fits.push_back(*pair.fit);
  }
  const auto is_wide = [](PairFit fit) {
    return fit.parallax_degrees > kMinInitialParallaxDegrees;
  };
  const auto is_sideways = [](PairFit fit) {
    return fit.forward_motion < kMaxInitialForwardMotion;
  };
  if (std::ranges::any_of(fits, [&](PairFit fit) { return is_wide(fit) && is_sideways(fit); }))
    return std::nullopt;
  if (fits.empty()) {
    return "COLMAP's incremental mapper will probably not start, because no pair has enough "
           "inliers. Use `tiepoint align`.";
  }
  const bool walks_ahead =
      std::ranges::any_of(fits, is_wide) || std::ranges::none_of(fits, is_sideways);
  return fmt::format(
      "COLMAP's incremental mapper will probably not start, because {}. Use `tiepoint align`, or "
      "give `colmap mapper` the options `--Mapper.init_max_forward_motion 1` and "
      "`--Mapper.init_min_tri_angle 1`.",
      walks_ahead ? "the camera moves straight ahead" : "no pair has enough parallax");
}

}  // namespace tiepoint::report
