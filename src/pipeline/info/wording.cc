#include "pipeline/info/wording.h"

namespace tiepoint {

std::string_view DisplayNameOf(PairOutcome outcome) {
  switch (outcome) {
    case PairOutcome::kVerified:
      return "verified";
    case PairOutcome::kTooFewFeatures:
      return "too few features";
    case PairOutcome::kTooFewMatches:
      return "too few matches";
    case PairOutcome::kNoConsistentGeometry:
      return "no consistent geometry";
    case PairOutcome::kOverlay:
      return "overlay";
    case PairOutcome::kContradictsTheViewGraph:
      return "contradicts the view graph";
    case PairOutcome::kLookAlike:
      return "look-alike";
    case PairOutcome::kExcluded:
      return "excluded";
  }
  return "unknown";
}

std::string_view DisplayNameOf(PairKind kind) {
  switch (kind) {
    case PairKind::kNone:
      return "none";
    case PairKind::kCalibrated:
      return "calibrated";
    case PairKind::kUncalibrated:
      return "uncalibrated";
    case PairKind::kPlanar:
      return "planar";
    case PairKind::kPanoramic:
      return "panoramic";
    case PairKind::kPlanarOrPanoramic:
      return "planar or panoramic";
    case PairKind::kOther:
      break;
  }
  return "other";
}

std::string_view DisplayNameOf(UnplacedReason reason) {
  switch (reason) {
    case UnplacedReason::kNoPairs:
      return "no pairs";
    case UnplacedReason::kNoParallax:
      return "no parallax";
    case UnplacedReason::kTooFewPoints:
      return "too few points";
    case UnplacedReason::kPoseUndetermined:
      break;
  }
  return "pose undetermined";
}

std::string_view ExplanationOf(UnplacedReason reason) {
  switch (reason) {
    case UnplacedReason::kNoPairs:
      return "it is in no verified pair";
    case UnplacedReason::kNoParallax:
      return "the camera only rotated, or moved too little to give depth";
    case UnplacedReason::kTooFewPoints:
      return "too few of its matches agree on a pose";
    case UnplacedReason::kPoseUndetermined:
      break;
  }
  return "its matches leave its position open; it must share points with two placed photos";
}

std::string_view DisplayNameOf(LocalizationOutcome outcome) {
  constexpr std::array kNames{"localized", "too few features", "too few inliers", "ambiguous",
                              "pose undetermined"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string_view ExplanationOf(LocalizationOutcome outcome) {
  constexpr std::array kExplanations{
      "", "it has too few features",
      "too few of its matches agree on a pose; it may show another place",
      "it fits two places of the model about equally well",
      "its matches fit many poses; if it shows one plane, give --camera-params"};
  return kExplanations.at(static_cast<std::size_t>(outcome));
}

std::string_view StatusOf(const PairReport& pair) {
  const PairRecord& record = pair.record;
  if (pair.left_out) return "left out";
  if (!pair.planned) return "not paired";
  if (record.InlierCount() > 0) return DisplayNameOf(PairOutcome::kVerified);
  // Another program may have given a pair its geometry without raw matches.
  if (record.outcome == PairOutcome::kExcluded) return DisplayNameOf(PairOutcome::kExcluded);
  if (!record.match_count)
    return pair.feature_types_differ ? "different feature types" : "not matched yet";
  if (!record.InlierCount()) return "not verified yet";
  if (!record.outcome || record.outcome == PairOutcome::kVerified)
    return "rejected by another program";
  return DisplayNameOf(*record.outcome);
}

}  // namespace tiepoint
