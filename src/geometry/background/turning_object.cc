// The matches off the background are verified like any others, which shows whether they lie on one
// rigid thing. That thing may merely shift, as a car does, or as the near part of a scene does when
// the camera moves and the far part stays put. The lines along which its points move then all meet
// in one point, the epipole, and a single geometry holds for it and the background.
//
// Seen level through a long lens, a turn looks like such a shift. But something that keeps shifting
// within one place, and is replaced without crossing the picture's edge, must be going round.

#include "geometry/background/turning_object.h"

#include <Eigen/Geometry>
#include <optional>
#include <vector>

#include "geometry/cameras/camera_model.h"
#include "geometry/verification/still_matches.h"
#include "geometry/verification/verify.h"

namespace tiepoint {
namespace {

// A pair is judged only if this many times `min_inliers` of its moving matches are coherent.
constexpr int kMinMovingMatchesPerMinInliers = 2;
// On a rigid thing, unlike leaves or water, this share of the coherent matches are inliers.
constexpr double kMinInlierShareOfRigidObject = 0.7;
// The motion is a shift if this share of the inliers move towards or away from one epipole.
constexpr double kMinInlierShareOfShift = 0.8;
// A match may miss that line by its noise, and by this share of its motion for the lens's sake.
constexpr double kShiftErrorPerMotion = 0.01;
// Nearly all the inliers of a shift fit, so this many samples of two are sure to find its epipole.
constexpr std::size_t kShiftEpipoleTrials = 64;
// The object must turn in this many pairs, and in this share of those in which anything moves. A
// slight turn cannot be told from a shift, so the share is low.
constexpr std::ptrdiff_t kMinPairsAsEvidenceOfTurn = 3;
constexpr double kMinShareOfPairsWithTurningObject = 0.25;

// A match's two steadied pixels, in homogeneous coordinates.
struct SteadiedMatch {
  Eigen::Vector3d from;
  Eigen::Vector3d to;
  double tolerance_px;
};

bool IsExplainedByShift(const StationView& first, const StationView& second,
                        std::span<const Match> inliers) {
  std::vector<SteadiedMatch> flow;
  flow.reserve(inliers.size());
  for (const Match& match : inliers) {
    const Keypoint& point = first.view.keypoints[match.first];
    const Eigen::Vector2d from = first.jitter.ToFirstPhoto(point).cast<double>();
    const Eigen::Vector2d to =
        second.jitter.ToFirstPhoto(second.view.keypoints[match.second]).cast<double>();
    flow.push_back({from.homogeneous(), to.homogeneous(),
                    RecurrenceTolerancePx(point, first.view.pixel_size) +
                        kShiftErrorPerMotion * (to - from).norm()});
  }
  for (std::size_t trial = 0; trial < kShiftEpipoleTrials; ++trial) {
    const SteadiedMatch& a = flow[trial % flow.size()];
    const SteadiedMatch& b = flow[(2 * trial + kShiftEpipoleTrials + 1) % flow.size()];
    const Eigen::Vector3d epipole = a.from.cross(a.to).cross(b.from.cross(b.to));
    const auto fitting = std::ranges::count_if(flow, [&](const SteadiedMatch& match) {
      const Eigen::Vector3d line = epipole.cross(match.from);
      return std::abs(line.dot(match.to)) < match.tolerance_px * line.head<2>().norm();
    });
    if (fitting >= kMinInlierShareOfShift * flow.size()) return true;
  }
  return false;
}

// Tells whether any inlier lies in one of the outermost cells, and moves in or out there.
bool CrossesPictureEdge(const View& first, const View& second, std::span<const Match> inliers) {
  return std::ranges::any_of(inliers, [&](const Match& match) {
    const Keypoint& from = first.keypoints[match.first];
    const Keypoint& to = second.keypoints[match.second];
    const bool moves_sideways = std::abs(to.x - from.x) > std::abs(to.y - from.y);
    const auto is_at_edge = [&](const Keypoint& point) {
      const auto [row, column] =
          std::div(PictureCellOf(point, *first.camera), kPictureCellsPerSide);
      const int along = moves_sideways ? column : row;
      return along == 0 || along == kPictureCellsPerSide - 1;
    };
    return is_at_edge(from) || is_at_edge(to);
  });
}

// Tells whether at least `min_count` matches, and most of those off the background, stay put.
bool RestsOffBackground(const StationView& first, const StationView& second,
                        std::span<const Match> matches, int min_count) {
  int off_background = 0;
  int resting = 0;
  for (const Match& match : matches) {
    if (first.view.is_on_background[match.first] != 0) continue;
    const Keypoint& from = first.view.keypoints[match.first];
    const Eigen::Vector2f motion = second.jitter.ToFirstPhoto(second.view.keypoints[match.second]) -
                                   first.jitter.ToFirstPhoto(from);
    ++off_background;
    resting += motion.norm() < kMinMotionBeforeBackgroundPx * first.view.pixel_size ? 1 : 0;
  }
  return resting >= min_count && 2 * resting > off_background;
}

}  // namespace

void ForegroundPlace::Add(const View& view) {
  std::array<int, kPictureCellCount> foreground_majority{};
  for (std::size_t i = 0; i < view.keypoints.size(); ++i) {
    foreground_majority[PictureCellOf(view.keypoints[i], *view.camera)] +=
        view.is_on_background[i] != 0 ? -1 : 1;
  }
  for (int cell = 0; cell < kPictureCellCount; ++cell)
    photos_with_foreground_[cell] += foreground_majority[cell] > 0 ? 1 : 0;
  ++photo_count_;
}

ForegroundMotion JudgeForegroundMotion(StationView first, StationView second,
                                       std::span<const Match> matches, const ForegroundPlace& place,
                                       const VerifyOptions& options) {
  // Calibration depends on the answer, so the answer must not depend on calibration.
  const Camera guess = PriorCamera(CameraModel::kSimplePinhole, first.view.camera->width,
                                   first.view.camera->height, std::nullopt);
  for (View* view : {&first.view, &second.view}) {
    view->camera = &guess;
    view->focal_trusted = false;
    view->intrinsics_given = false;
  }
  const Verification moving = VerifyPair(first.view, second.view, matches, options);
  const Matches& inliers = moving.geometry.inliers;
  if (moving.counts.coherent / kMinMovingMatchesPerMinInliers < options.min_inliers) {
    return RestsOffBackground(first, second, matches, options.min_inliers)
               ? ForegroundMotion::kRests
               : ForegroundMotion::kIsReplaced;
  }
  const auto in_place = std::ranges::count_if(inliers, [&](const Match& match) {
    return place.Contains(first.view.keypoints[match.first], guess) &&
           place.Contains(second.view.keypoints[match.second], guess);
  });
  if (inliers.size() < kMinInlierShareOfRigidObject * moving.counts.coherent ||
      2 * in_place <= std::ssize(inliers)) {
    return ForegroundMotion::kOther;
  }
  if (!IsExplainedByShift(first, second, inliers)) return ForegroundMotion::kTurns;
  return CrossesPictureEdge(first.view, second.view, inliers) ? ForegroundMotion::kOther
                                                              : ForegroundMotion::kShifts;
}

bool ShowTurningObject(std::span<const ForegroundMotion> motions, std::size_t photo_count) {
  using enum ForegroundMotion;
  const auto count = [&](ForegroundMotion motion) { return std::ranges::count(motions, motion); };
  const bool shifts_are_turns =
      count(kIsReplaced) >= kMinPairsAsEvidenceOfTurn && count(kShifts) > count(kOther);
  const auto turning = count(kTurns) + (shifts_are_turns ? count(kShifts) : 0);
  const auto moving = count(kTurns) + count(kShifts) + count(kOther);
  // The few photos after a knock against the tripod have too few pairs for the usual number.
  return turning >= std::min<std::ptrdiff_t>(kMinPairsAsEvidenceOfTurn, photo_count - 1) &&
         turning >= kMinShareOfPairsWithTurningObject * moving;
}

}  // namespace tiepoint
