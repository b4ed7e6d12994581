#include "pipeline/pairs/calibration_plan.h"

#include <algorithm>
#include <bit>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

// The sample is several times what calibration uses, because in a survey most pairs do not overlap.
constexpr std::size_t kMaxSampledSameCameraPairs = 192;
constexpr std::size_t kMaxSampledCrossCameraPairs = 24;
// A camera with fewer pairs of its own has its prior tested against other cameras' photos too.
constexpr std::size_t kMinSameCameraPairsToTestFocalPrior = 10;
// Pairs are preferred if they are 1, 2, 4 and so on up to this many images apart in name order.
constexpr std::uint64_t kMaxPreferredGapInNameOrder = 16;

// Each image's index in name order, among all images or among those of its camera.
using NameOrderIndexByImage = std::map<ImageId, std::int64_t>;

// Returns how many images apart the pair's two are in name order.
std::uint64_t GapInNameOrder(const ContentOrderedPair& pair, const NameOrderIndexByImage& ranks) {
  return std::abs(ranks.at(pair.first) - ranks.at(pair.second));
}

// Returns a hash of all that KeepBestCalibrationCandidates() looks at, which does not depend on the
// pairs' order.
Hash HashOfPairs(std::span<const ContentOrderedPair> pairs, const NameOrderIndexByImage& ranks) {
  std::vector<Hash> hashes(pairs.size());
  std::ranges::transform(pairs, hashes.begin(), [&](const ContentOrderedPair& pair) {
    return HashOf(pair.features_hash, GapInNameOrder(pair, ranks));
  });
  std::ranges::sort(hashes);
  return HashOf(hashes);
}

// Keeps the pairs that are likeliest to be of use. Neighbours by name overlap, and in a video only
// those some frames apart have a baseline.
void KeepBestCalibrationCandidates(std::vector<ContentOrderedPair>& pairs, std::size_t max_count,
                                   const NameOrderIndexByImage& ranks) {
  std::vector<std::tuple<std::uint64_t, Hash, std::size_t>> ranked;
  ranked.reserve(pairs.size());
  for (const ContentOrderedPair& pair : pairs) {
    const std::uint64_t gap = GapInNameOrder(pair, ranks);
    const bool is_preferred = gap <= kMaxPreferredGapInNameOrder && std::has_single_bit(gap);
    ranked.emplace_back(is_preferred ? 0 : gap, pair.features_hash, ranked.size());
  }
  std::vector<ContentOrderedPair> sample(std::min(ranked.size(), max_count));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(sample));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = pairs[std::get<2>(ranked[i])];
  pairs = std::move(sample);
}

// A calibration stays current while some photos come and go, which spares the geometry of all the
// others. It is stale once they have doubled, or half of them have gone.
ResultStatus StatusOfStoredCalibration(const CameraRecord& record,
                                       const CalibrationInputs& inputs) {
  if (!record.calibration_recipe) return ResultStatus::kMissing;
  const std::vector<Hash>& earlier = record.calibration_photo_hashes;
  Provenance stored{*record.calibration_recipe, record.calibration_pairs_hash};
  if (!earlier.empty() && earlier != inputs.photos) {
    std::vector<Hash> remaining;
    std::ranges::set_intersection(earlier, inputs.photos, std::back_inserter(remaining));
    if (inputs.photos.size() >= 2 * earlier.size() || 2 * remaining.size() <= earlier.size())
      return ResultStatus::kStale;
    stored.inputs = inputs.provenance.inputs;
  }
  return JudgeResult(stored, inputs.provenance);
}

// Tells whether a pair with an image of the camera `other` can test the EXIF prior of `own`.
bool CanTestExifFocalAgainst(const CameraRecord& own, const CameraRecord& other) {
  const bool other_has_focal = other.is_from_other_program
                                   ? other.camera.focal_known
                                   : other.prior_source != FocalSource::kGuess;
  return own.prior_source == FocalSource::kExif && other_has_focal &&
         IsSupportedCameraModel(other.camera.model);
}

// Gives each camera its same-camera pairs, and the cross-camera ones if it needs them. Of a plan
// with several rounds only the first counts, because the later ones depend on the calibration.
void GroupCalibrationPairsByCamera(const Catalog& catalog, std::span<const PairTask> tasks,
                                   std::map<CameraId, CalibrationInputs>& by_camera) {
  std::vector<ContentOrderedPair> mixed;
  for (const PairTask& task : tasks) {
    const ContentOrderedPair& pair = task.pair;
    if (!catalog.IsInFirstPairingRound(pair.InStoredOrder())) continue;
    const CameraId camera = catalog.images.at(pair.first).camera;
    if (camera == catalog.images.at(pair.second).camera) {
      by_camera[camera].same_camera_pairs.push_back(pair);
    } else {
      mixed.push_back(pair);
    }
  }
  for (const ContentOrderedPair& pair : mixed) {
    const CameraId first = catalog.images.at(pair.first).camera;
    const CameraId second = catalog.images.at(pair.second).camera;
    for (const auto& [own, other] : {std::pair(first, second), {second, first}}) {
      if (CanTestExifFocalAgainst(catalog.cameras.at(own), catalog.cameras.at(other)) &&
          by_camera[own].same_camera_pairs.size() < kMinSameCameraPairsToTestFocalPrior) {
        by_camera[own].cross_camera_pairs.push_back(pair);
      }
    }
  }
}

}  // namespace

std::vector<ContentOrderedPair> CalibrationInputs::AllPairs() const {
  std::vector<ContentOrderedPair> all = same_camera_pairs;
  all.insert(all.end(), cross_camera_pairs.begin(), cross_camera_pairs.end());
  return all;
}

std::vector<CalibrationInputs> PlanCalibrations(const Catalog& catalog,
                                                std::span<const PairTask> tasks,
                                                const PairStageOptions& options,
                                                RedoPolicy policy) {
  std::map<CameraId, CalibrationInputs> by_camera;
  NameOrderIndexByImage ranks_in_camera;
  NameOrderIndexByImage ranks_in_all;
  // These are sums of hashes, which do not depend on the images' order.
  std::map<CameraId, Hash> backgrounds_by_camera;
  for (const ImageId id : catalog.ImagesWithFeatures()) {
    const ImageRecord& image = catalog.images.at(id);
    std::vector<Hash>& photos = by_camera[image.camera].photos;
    ranks_in_camera[id] = std::ssize(photos);
    ranks_in_all.emplace(id, ranks_in_all.size());
    photos.push_back(image.origin ? image.origin->content_hash : 0);
    if (catalog.backgrounds.contains(id))
      backgrounds_by_camera[image.camera] += catalog.backgrounds.at(id).hash;
  }
  GroupCalibrationPairsByCamera(catalog, tasks, by_camera);

  std::vector<CalibrationInputs> needed;
  for (auto& [camera, inputs] : by_camera) {
    const CameraRecord& record = catalog.cameras.at(camera);
    if (record.is_from_other_program || record.prior_source == FocalSource::kUser) continue;
    // With no pairs, calibration can only take an earlier result back to the prior.
    if (inputs.same_camera_pairs.empty() && inputs.cross_camera_pairs.empty() &&
        !record.calibration_recipe)
      continue;
    std::ranges::sort(inputs.photos);
    inputs.camera = camera;
    inputs.options = options.verify;
    inputs.provenance = {options.recipes.calibration,
                         HashOf(HashOfPairs(inputs.same_camera_pairs, ranks_in_camera),
                                HashOfPairs(inputs.cross_camera_pairs, ranks_in_all))};
    if (backgrounds_by_camera.contains(camera))
      inputs.provenance.inputs = HashOf(inputs.provenance.inputs, backgrounds_by_camera.at(camera));
    if (!policy.MustRedo(StatusOfStoredCalibration(record, inputs))) continue;
    KeepBestCalibrationCandidates(inputs.same_camera_pairs, kMaxSampledSameCameraPairs,
                                  ranks_in_camera);
    KeepBestCalibrationCandidates(inputs.cross_camera_pairs, kMaxSampledCrossCameraPairs,
                                  ranks_in_all);
    needed.push_back(std::move(inputs));
  }
  return needed;
}

}  // namespace tiepoint
