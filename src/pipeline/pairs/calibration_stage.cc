#include "pipeline/pairs/calibration_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "geometry/calibration/model_advice.h"
#include "geometry/calibration/prior_check.h"
#include "geometry/calibration/spherical_check.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/verification/still_matches.h"
#include "geometry/verification/stored_geometry.h"
#include "pipeline/pairs/verify_stage.h"

namespace tiepoint {
namespace {

// So many of the sampled pairs are used to estimate a camera, and so many to test its prior.
constexpr std::size_t kMaxPairsToEstimateIntrinsics = 32;
constexpr std::size_t kMaxPairsToTestFocalPrior = 12;
// A pair is as useful as any if it has this many matches, which move by this share of the width.
constexpr std::size_t kMatchesForFullCalibrationScore = 200;
constexpr double kMotionPerWidthForFullCalibrationScore = 0.15;

// Returns how much a pair says about a lens, from 0 to 1. It grows with the number of matches and
// with their median motion.
double CalibrationScoreOf(Store& store, const ContentOrderedPair& pair, const Matches& raw,
                          const VerifyOptions& options) {
  if (raw.empty()) return 0;
  const auto first = store.features().ViewOf(pair.first);
  const auto second = store.features().ViewOf(pair.second);
  Matches storage;
  const std::span<const Match> matches =
      WithoutStillMatches(*first, *second, raw, options.min_motion, storage);
  const std::size_t count = std::min(matches.size(), kMatchesForFullCalibrationScore);
  const double motion_px = MedianMotionPx(*first, *second, matches.first(count));
  const double enough_motion_px =
      kMotionPerWidthForFullCalibrationScore * store.catalog().CameraOf(pair.first).width;
  return std::min(1.0, motion_px / enough_motion_px) * count / kMatchesForFullCalibrationScore;
}

// Returns the camera as it was before any calibration, so that no camera's result depends on
// another's.
Camera CameraBeforeCalibration(const CameraRecord& record) {
  Camera prior = record.camera;
  if (record.is_from_other_program) return prior;
  prior.params = record.prior_params;
  prior.focal_known = record.prior_source != FocalSource::kGuess;
  return prior;
}

// Holds the most useful of some pairs, ready for geometry. In each, the first view has the camera
// that is being calibrated, and every view has its camera's prior.
class BestCalibrationPairs {
 public:
  BestCalibrationPairs(const CalibrationInputs& inputs,
                       const std::vector<ContentOrderedPair>& candidates, std::size_t max_count,
                       const RawMatchLookup& matches_of, Store& store)
      : store_(store) {
    std::vector<std::pair<double, ContentOrderedPair>> ranked;
    ranked.reserve(candidates.size());
    for (const ContentOrderedPair& pair : candidates)
      ranked.emplace_back(CalibrationScoreOf(store, pair, matches_of(pair), inputs.options), pair);
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, ContentOrderedPair>::first);
    ranked.resize(std::min(ranked.size(), max_count));
    for (const auto& [usefulness, pair] : ranked) {
      CalibrationPair& added = pairs_.emplace_back(
          CalibrationPair{ViewWithPrior(pair.first), ViewWithPrior(pair.second), matches_of(pair),
                          WithPairSpecificSeed(pair, inputs.options)});
      if (store.catalog().images.at(pair.first).camera == inputs.camera) continue;
      std::swap(added.first, added.second);
      added.matches = reversed_matches_.emplace_back(Reversed(matches_of(pair)));
    }
  }

  std::span<const CalibrationPair> pairs() const { return pairs_; }

 private:
  View ViewWithPrior(ImageId id) {
    const Catalog& catalog = store_.catalog();
    const CameraId camera = catalog.images.at(id).camera;
    ViewInputs inputs = ViewInputsOf(catalog, id);
    inputs.camera =
        &prior_cameras_.try_emplace(camera, CameraBeforeCalibration(catalog.cameras.at(camera)))
             .first->second;
    return *views_.emplace_back(store_.features().ViewOf(inputs));
  }

  Store& store_;
  // The next three own what the pairs point to.
  std::vector<std::shared_ptr<const View>> views_;
  std::map<CameraId, Camera> prior_cameras_;
  std::deque<Matches> reversed_matches_;
  std::vector<CalibrationPair> pairs_;
};

FocalSource FocalSourceOf(const Calibration& found, FocalSource prior_source) {
  if (found.focal_from_matches) return FocalSource::kMatches;
  return found.camera.focal_known ? prior_source : FocalSource::kGuess;
}

void WarnOfWrongCameraModel(CameraId id, const Calibration& found,
                            std::span<const CalibrationPair> pairs, Runtime& runtime) {
  if (MatchesFitSphereBetter(found.camera, pairs, runtime.threads())) {
    runtime.progress().Warning(
        fmt::format("camera {}: its photos seem to be spherical (360 degrees), though no tag says "
                    "so; give --camera-model EQUIRECTANGULAR",
                    id));
  } else if (const auto better = FindBetterCameraModel(found, pairs, runtime.threads())) {
    runtime.progress().Warning(
        fmt::format("camera {}: its lens distorts more than {} can follow; give --camera-model {}",
                    id, Name(found.camera.model), Name(*better)));
  }
}

}  // namespace

CameraRecord CalibrateCamera(const CalibrationInputs& inputs, const RawMatchLookup& matches_of,
                             Store& store, Runtime& runtime) {
  CameraRecord record = store.catalog().cameras.at(inputs.camera);
  const Camera prior = CameraBeforeCalibration(record);
  const BestCalibrationPairs own(inputs, inputs.same_camera_pairs, kMaxPairsToEstimateIntrinsics,
                                 matches_of, store);
  Calibration found = Calibrate(prior, own.pairs(), runtime.threads());
  if (prior.focal_known && !found.could_test_focal_prior) {
    const BestCalibrationPairs all(inputs, inputs.AllPairs(), kMaxPairsToTestFocalPrior, matches_of,
                                   store);
    if (MatchesRefuteFocalPrior(all.pairs(), runtime.threads()))
      found.camera = PriorCamera(prior.model, prior.width, prior.height, std::nullopt);
  }
  record.focal_source = FocalSourceOf(found, record.prior_source);
  if (prior.focal_known && record.focal_source != record.prior_source) {
    runtime.progress().Notice(fmt::format(
        "camera {}: EXIF says {:.0f} px, but the matches {}", inputs.camera, MeanFocal(prior),
        found.focal_from_matches ? fmt::format("say {:.0f} px", MeanFocal(found.camera))
                                 : "refute that, so its focal length is only a guess"));
  }
  WarnOfWrongCameraModel(inputs.camera, found, own.pairs(), runtime);
  record.camera = found.camera;
  record.exif_focal_confirmed = found.confirmed_focal_prior;
  record.calibration_recipe = inputs.provenance.recipe;
  record.calibration_pairs_hash = inputs.provenance.inputs;
  record.calibration_photo_hashes = found.had_enough_pairs ? inputs.photos : std::vector<Hash>();
  return record;
}

}  // namespace tiepoint
