// The steps go from cheap to dear, and an ordinary collection ends at the first:
//
//   1. A sample of each photo's keypoints shows which photos were taken from one station.
//   2. The keypoints that recur among a station's photos are flagged as its background.
//   3. A sample of the station's pairs is matched, to see whether an object turns before it.

#include "pipeline/pairs/background_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "geometry/background/background_flags.h"
#include "geometry/background/turning_object.h"
#include "pipeline/pairs/content_order.h"
#include "pipeline/pairs/verify_stage.h"

namespace tiepoint {
namespace {

// Stations count if they hold most of the collection, and one of them has this many photos.
constexpr std::size_t kMinPhotosOfLargestStation = 4;
// Among other photos a station needs this many, or a camera that rests during a walk would lose its
// scene to someone who turns round before it.
constexpr std::size_t kMinPhotosOfStationAmongOthers = 12;
// This many pairs of a station are judged. Even with shuffled names, several are then neighbours.
constexpr std::size_t kMaxJudgedPairsPerStation = 48;

// Erases the stations that are too small a part of the collection to be its subject.
template <class Stations, class Size>
void KeepStationsOfManyPhotos(Stations& stations, std::size_t image_count, const Size& size_of) {
  std::size_t total = 0;
  std::size_t largest = 0;
  for (const auto& station : stations) {
    total += size_of(station);
    largest = std::max(largest, size_of(station));
  }
  if (2 * total > image_count && largest >= kMinPhotosOfLargestStation) return;
  std::erase_if(stations, [&](const auto& station) {
    return size_of(station) < kMinPhotosOfStationAmongOthers;
  });
}

// A station whose backgrounds are known, but not yet whether an object turns before them.
struct CandidateStation {
  std::map<ImageId, TripodJitter> jitters;
  BackgroundsByImage backgrounds;
  ForegroundPlace place;
  std::vector<PairTask> sampled_pairs;
};

class BackgroundSearch {
 public:
  BackgroundSearch(const BackgroundInputs& inputs, Store& store, Runtime& runtime)
      : inputs_(inputs), store_(store), runtime_(runtime) {
    const Catalog& catalog = store.catalog();
    images_by_name_ = catalog.ImagesWithFeatures();
    // Another program's keypoints may be one grid for all photos, and would all recur.
    std::erase_if(images_by_name_,
                  [&](ImageId id) { return catalog.images.at(id).HasForeignFeatures(); });
    images_by_content_ = InContentOrder(images_by_name_, store);
  }

  // Returns the hash of the inputs together with a result, so that a damaged one is found again.
  Hash DigestWith(const BackgroundsByImage& backgrounds) const {
    Hash pairs = 0;
    for (const PairTask& task : inputs_.tasks)
      pairs += IsInFirstRound(task) ? task.pair.features_hash : 0;
    Hash digest = HashOf(kBackgroundRevision, inputs_.is_enabled,
                         inputs_.options.recipes.verification, pairs, backgrounds.size());
    for (const ImageId id : images_by_name_) {
      const auto found = backgrounds.find(id);
      const Camera& camera = store_.catalog().CameraOf(id);
      digest = HashOf(digest, store_.FeaturesHashOf(id), camera.width, camera.height,
                      found == backgrounds.end() ? 0 : found->second.hash);
    }
    return digest;
  }

  std::vector<CandidateStation> FindCandidates() const {
    if (!inputs_.is_enabled || images_by_content_.size() < kMinPhotosOfLargestStation) return {};
    std::vector<KeypointSample> samples(images_by_content_.size());
    ParallelFor(samples.size(), runtime_.threads(), [&](std::size_t i) {
      runtime_.ThrowIfStopped();
      const std::shared_ptr<const View> view = ViewOf(images_by_content_[i]);
      if (view->has_keypoint_scales_and_angles) samples[i] = SampleKeypoints(*view);
    });
    std::vector<TripodStation> stations = FindTripodStations(samples);
    KeepStationsOfManyPhotos(stations, samples.size(),
                             [](const TripodStation& station) { return station.size(); });
    std::vector<CandidateStation> candidates(stations.size());
    for (std::size_t i = 0; i < stations.size(); ++i) FlagBackgrounds(stations[i], candidates[i]);
    SamplePairs(candidates);
    return candidates;
  }

  // The sampled pairs must have been matched.
  BackgroundsByImage BackgroundsOfTurningObjects(std::vector<CandidateStation> candidates) const {
    std::erase_if(candidates,
                  [&](const CandidateStation& station) { return !HasTurningObject(station); });
    KeepStationsOfManyPhotos(
        candidates, images_by_content_.size(),
        [](const CandidateStation& station) { return station.backgrounds.size(); });
    BackgroundsByImage backgrounds;
    for (CandidateStation& station : candidates) backgrounds.merge(station.backgrounds);
    return backgrounds;
  }

 private:
  bool IsInFirstRound(const PairTask& task) const {
    return store_.catalog().IsInFirstPairingRound(task.pair.InStoredOrder());
  }

  // The view has the given background in the place of the stored one.
  std::shared_ptr<const View> ViewOf(ImageId id,
                                     const BackgroundRecord* background = nullptr) const {
    ViewInputs inputs = ViewInputsOf(store_.catalog(), id);
    inputs.background = background;
    return store_.features().ViewOf(inputs);
  }

  // The first photos by content are as good as a random sample, and all are compared with those.
  void FlagBackgrounds(const TripodStation& station, CandidateStation& candidate) const {
    const auto steady = [&](std::size_t i) {
      return SteadiedKeypoints(*ViewOf(images_by_content_[station[i].index]), station[i].jitter);
    };
    std::vector<SteadiedKeypoints> compared;
    while (compared.size() < std::min(station.size(), kMaxPhotosComparedForBackground))
      compared.push_back(steady(compared.size()));
    std::vector<std::vector<std::uint8_t>> flags(station.size());
    ParallelFor(station.size(), runtime_.threads(), [&](std::size_t i) {
      runtime_.ThrowIfStopped();
      std::vector<const SteadiedKeypoints*> others;
      for (std::size_t other = 0; other < compared.size(); ++other) {
        if (other != i) others.push_back(&compared[other]);
      }
      flags[i] = FlagBackgroundKeypoints(steady(i), others);
    });
    for (std::size_t i = 0; i < station.size(); ++i) {
      const ImageId id = images_by_content_[station[i].index];
      candidate.jitters[id] = station[i].jitter;
      candidate.backgrounds[id] =
          MakeBackgroundRecord(store_.features().KeypointsOf(id)->hash, std::move(flags[i]));
      candidate.place.Add(*ViewOf(id, &candidate.backgrounds[id]));
    }
  }

  // Gives each station pairs that are 1, 2, 4 and so on photos apart in name order, so that they
  // show small and large turns whatever the step.
  void SamplePairs(std::span<CandidateStation> candidates) const {
    if (candidates.empty()) return;
    std::unordered_map<ImageId, CandidateStation*> station_of;
    for (CandidateStation& station : candidates) {
      for (const auto& [id, jitter] : station.jitters) station_of[id] = &station;
    }
    std::unordered_map<ImageId, std::ptrdiff_t> rank_in_station;
    std::map<const CandidateStation*, std::ptrdiff_t> ranked_so_far;
    for (const ImageId id : images_by_name_) rank_in_station[id] = ranked_so_far[station_of[id]]++;
    for (const PairTask& task : inputs_.tasks) {
      CandidateStation* station = station_of[task.pair.first];
      if (station != nullptr && station == station_of[task.pair.second] && IsInFirstRound(task)) {
        station->sampled_pairs.push_back(task);
      }
    }
    for (CandidateStation& station : candidates) {
      std::vector<PairTask>& pairs = station.sampled_pairs;
      std::ranges::sort(pairs, {}, [&](const PairTask& task) {
        const std::size_t gap =
            std::abs(rank_in_station.at(task.pair.first) - rank_in_station.at(task.pair.second));
        return std::pair(std::has_single_bit(gap) ? 0 : gap, task.pair.features_hash);
      });
      if (pairs.size() > kMaxJudgedPairsPerStation)
        pairs.erase(pairs.begin() + kMaxJudgedPairsPerStation, pairs.end());
    }
  }

  ForegroundMotion Judge(const CandidateStation& station, const ContentOrderedPair& pair) const {
    const auto first = ViewOf(pair.first, &station.backgrounds.at(pair.first));
    const auto second = ViewOf(pair.second, &station.backgrounds.at(pair.second));
    return JudgeForegroundMotion({*first, station.jitters.at(pair.first)},
                                 {*second, station.jitters.at(pair.second)},
                                 store_.MatchesOf(pair.first, pair.second), station.place,
                                 WithPairSpecificSeed(pair, inputs_.options.verify));
  }

  bool HasTurningObject(const CandidateStation& station) const {
    std::vector<ForegroundMotion> motions(station.sampled_pairs.size());
    ParallelFor(motions.size(), runtime_.threads(), [&](std::size_t i) {
      runtime_.ThrowIfStopped();
      motions[i] = Judge(station, station.sampled_pairs[i].pair);
    });
    return ShowTurningObject(motions, station.backgrounds.size());
  }

  const BackgroundInputs& inputs_;
  Store& store_;
  Runtime& runtime_;
  std::vector<ImageId> images_by_name_;
  std::vector<ImageId> images_by_content_;
};

// A calibration outlasts the coming and going of a few photos, but must not outlast a change to the
// matches that it was made from. Without its list of photos, it is judged by its hash alone.
void EndCalibrationsOfChangedBackgrounds(const BackgroundsByImage& backgrounds, Store& store) {
  const Catalog& catalog = store.catalog();
  const auto hash_in = [](const BackgroundsByImage& all, ImageId id) {
    return all.contains(id) ? all.at(id).hash : 0;
  };
  for (const auto& [id, image] : catalog.images) {
    if (hash_in(backgrounds, id) == hash_in(catalog.backgrounds, id)) continue;
    CameraRecord record = catalog.cameras.at(image.camera);
    if (record.is_from_other_program || record.calibration_photo_hashes.empty()) continue;
    record.calibration_photo_hashes.clear();
    store.PutCamera(image.camera, record);
  }
}

}  // namespace

bool FindStillBackgrounds(const BackgroundInputs& inputs, const RawMatchFinder& match, Store& store,
                          Runtime& runtime) {
  const BackgroundsByImage& stored = store.catalog().backgrounds;
  const BackgroundSearch search(inputs, store, runtime);
  if (store.EarlierBackgroundsDigest() == search.DigestWith(stored)) return false;
  StageTimeline& timeline = runtime.timeline();
  std::vector<CandidateStation> candidates =
      timeline.Time("background", [&] { return search.FindCandidates(); });
  std::vector<PairTask> unmatched;
  for (const CandidateStation& station : candidates) {
    std::ranges::copy_if(station.sampled_pairs, std::back_inserter(unmatched),
                         &PairTask::NeedsMatching);
  }
  const bool has_matched = !unmatched.empty();
  if (has_matched) match(std::move(unmatched));
  BackgroundsByImage found = timeline.Time(
      "background", [&] { return search.BackgroundsOfTurningObjects(std::move(candidates)); });
  const bool has_changed = found != stored;
  if (has_changed) EndCalibrationsOfChangedBackgrounds(found, store);
  const Hash digest = search.DigestWith(found);
  store.PutBackgrounds(std::move(found), digest);
  return has_matched || has_changed;
}

void AnnounceStillBackgrounds(const Catalog& catalog, Progress& progress) {
  if (catalog.backgrounds.empty()) return;
  progress.Notice(
      fmt::format("{} photo(s) have a still background, as on a turntable; only the part that "
                  "moves is matched, unless you give --no-still-background",
                  catalog.backgrounds.size()));
}

}  // namespace tiepoint
