// A small reprojection error does not show that a model is right: one with few points or little
// parallax fits its matches as well when it is bent. So the largest piece is also judged by how
// much holds it. docs/report.md has a table of the rules, and docs/accuracy.md how they fare.

#include "report/doubts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace tiepoint::report {
namespace {

constexpr double kMinPlacedShare = 0.8;
constexpr double kMaxShareOutsideFirmCore = 0.05;
constexpr std::size_t kMinMedianPointsPerImage = 100;
// This is twice the parallax that alignment asks of a point.
constexpr double kMinMedianParallaxDegrees = 3;
// Keypoints are found to within a fraction of a pixel, so a larger mean shows a poor fit.
constexpr double kMaxMeanErrorWorkingPx = 1;
// Three standard deviations of a centre should stay within 5% of the cameras' extent.
constexpr double kMaxCentreUncertainty = 0.05 / 3;
// Fewer photos may determine one unknown focal length, or several, but a wrong solution often fits
// them as well as the right one.
constexpr std::size_t kMinImagesToCalibrateOneCamera = 4;
constexpr std::size_t kMinImagesToCalibrateSeveralCameras = 7;

bool HasTooFewImagesToCalibrate(const ReportPiece& piece, const ReportContents& contents) {
  std::set<CameraId> unknown;
  for (const std::size_t image : piece.images) {
    const CameraId id = contents.images[image].record.camera;
    const FocalSource source = contents.cameras.at(id).focal_source;
    if (source != FocalSource::kUser && source != FocalSource::kExif) unknown.insert(id);
  }
  if (unknown.empty() || piece.frame_source == FrameSource::kKnownPoses) return false;
  return piece.images.size() < (unknown.size() == 1 ? kMinImagesToCalibrateOneCamera
                                                    : kMinImagesToCalibrateSeveralCameras);
}

void AddDoubtsAboutSupport(const ReportPiece& piece, const ReportContents& contents,
                           std::vector<Doubt>& doubts) {
  if (piece.median_points_per_image < kMinMedianPointsPerImage) {
    doubts.push_back(
        {fmt::format("the model has only {} points per photo", piece.median_points_per_image),
         "For more points, take photos that overlap more, or raise --max-features."});
  }
  const auto outside_core = std::ranges::count_if(
      piece.images, [&](std::size_t image) { return !contents.images[image].is_firmly_held; });
  if (outside_core > kMaxShareOutsideFirmCore * piece.images.size()) {
    doubts.push_back({fmt::format("only a few points or matches join {} to the rest",
                                  CountWithNoun(outside_core, "photo"))});
  }
  if (piece.median_parallax_degrees < kMinMedianParallaxDegrees) {
    doubts.push_back({fmt::format("the points have only {:.1f} degrees of parallax",
                                  piece.median_parallax_degrees),
                      "For more parallax, move further sideways between photos, or go closer."});
  }
  if (HasTooFewImagesToCalibrate(piece, contents)) {
    doubts.push_back({"there are too few photos to estimate the focal length reliably",
                      "Add photos, or give the focal length with --camera-params."});
  }
  if (piece.centre_uncertainty > kMaxCentreUncertainty) {
    doubts.push_back({"the photos' positions are uncertain",
                      "To make the positions more certain, add photos from other directions, raise "
                      "--max-features, or give the focal length with --camera-params."});
  }
  if (piece.mean_error_working_px > kMaxMeanErrorWorkingPx) {
    doubts.push_back({fmt::format("the mean reprojection error is {:.1f} px", piece.mean_error_px),
                      "The cameras fit the photos poorly. Check --camera-model, --camera-params "
                      "and --cameras."});
  }
}

}  // namespace

std::vector<Doubt> FindDoubts(const ReportContents& contents,
                              const ReconstructionVerdict& verdict) {
  std::vector<Doubt> doubts;
  const auto unresolved =
      std::ranges::count(verdict.conflicts, false, &ConflictingPair::is_resolved);
  if (unresolved > 0) {
    doubts.push_back(
        {fmt::format("the model may be folded: {} in conflict",
                     unresolved == 1 ? "1 pair is" : fmt::format("{} pairs are", unresolved))});
  }
  const ReportPiece& largest = contents.pieces.front();
  AddDoubtsAboutSupport(largest, contents, doubts);
  if (contents.pieces.size() == 1 &&
      largest.images.size() < kMinPlacedShare * contents.images.size())
    doubts.push_back({"many photos are not placed"});
  if (2 * verdict.weak_photos.size() > contents.images.size() + contents.skipped.size())
    doubts.push_back({"most photos are weak"});
  return doubts;
}

}  // namespace tiepoint::report
