#include "pipeline/wording.h"

namespace tiepoint {

std::string_view Wording(PairOutcome outcome) {
  switch (outcome) {
    case PairOutcome::kVerified:
      return "verified";
    case PairOutcome::kTooFewFeatures:
      return "too few features";
    case PairOutcome::kTooFewMatches:
      return "too few matches";
    case PairOutcome::kNoGeometry:
      return "no consistent geometry";
    case PairOutcome::kOverlay:
      return "overlay";
    case PairOutcome::kContradictsViewGraph:
      return "contradicts the view graph";
  }
  return "unknown";
}

std::string_view Wording(PairClass kind) {
  switch (kind) {
    case PairClass::kNone:
      return "none";
    case PairClass::kCalibrated:
      return "calibrated";
    case PairClass::kUncalibrated:
      return "uncalibrated";
    case PairClass::kPlanar:
      return "planar";
    case PairClass::kPanoramic:
      return "panoramic";
    case PairClass::kPlanarOrPanoramic:
      return "planar or panoramic";
    case PairClass::kOther:
      break;
  }
  return "other";
}

std::string_view StatusOf(const PairReport& pair) {
  const PairRecord& record = pair.record;
  if (!pair.planned) return "not paired";
  if (record.inlier_count > 0) return Wording(PairOutcome::kVerified);
  if (!record.match_count) return pair.types_differ ? "different feature types" : "not matched yet";
  if (!record.inlier_count) return "not verified yet";
  if (!record.outcome || record.outcome == PairOutcome::kVerified)
    return "rejected by another program";
  return Wording(*record.outcome);
}

}  // namespace tiepoint
