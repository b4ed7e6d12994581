#include "pipeline/pairs/look_alike_stage.h"

#include <fmt/format.h>

#include <unordered_map>

#include "base/openmp_for.h"
#include "multiview/look_alikes/look_alikes.h"
#include "pipeline/pairs/content_order.h"
#include "pipeline/pairs/image_positions.h"
#include "pipeline/pairs/match_graph_reader.h"
#include "pipeline/pairs/mirror_trials.h"
#include "store/image_numbering.h"
#include "store/scene_camera.h"

namespace tiepoint {
namespace {

// `images` are indices into `ids`.
LoadedScene LoadScene(std::span<const std::uint32_t> images, std::span<const ImageId> ids,
                      Store& store) {
  const Catalog& catalog = store.catalog();
  LoadedScene loaded;
  std::map<CameraId, std::uint32_t> camera_numbers;
  for (const std::uint32_t image : images) {
    const ImageId id = ids[image];
    const CameraId camera = catalog.images.at(id).camera;
    const auto [number, is_new] = camera_numbers.emplace(camera, camera_numbers.size());
    if (is_new) loaded.scene.cameras.push_back(SceneCameraOf(catalog.cameras.at(camera)));
    const std::shared_ptr<const LoadedKeypoints> keypoints = store.features().KeypointsOf(id);
    loaded.scene.images.push_back({.camera = number->second,
                                   .keypoints = keypoints->points,
                                   .pixel_size = ViewInputsOf(catalog, id).pixel_size});
    loaded.owners.push_back(keypoints);
  }
  return loaded;
}

void WarnOfMirroredImages(const std::vector<bool>& is_mirrored, std::span<const ImageId> ids,
                          const Catalog& catalog, Progress& progress) {
  std::set<std::string_view> names;
  for (std::size_t image = 0; image < ids.size(); ++image) {
    if (is_mirrored[image]) names.insert(catalog.images.at(ids[image]).name);
  }
  if (names.empty()) return;
  progress.Warning(
      fmt::format("{} photo(s) are mirrored, such as {}, and their matches with the others are "
                  "rejected; flip them to use them",
                  names.size(), *names.begin()));
}

}  // namespace

ImagesWithPlaces::ImagesWithPlaces(std::span<const ImagePair> pairs, Store& store)
    : ids(ImagesOfPairsInContentOrder(pairs, store)), places(2, ImagePlaces(ids.size())) {
  std::unordered_map<ImageId, double> ranks;
  for (const ImageId id : store.catalog().ImagesWithFeatures()) ranks.emplace(id, ranks.size());
  const ImagePositions positions = PositionsOfPriors(store.PositionsOf(ids), {});
  hash = positions.hash;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    places[0][i] = Eigen::Vector3d(ranks[ids[i]], 0, 0);
    if (const auto& position = positions.positions_m[i]) places[1][i].emplace(position->data());
    hash = HashOf(hash, ranks[ids[i]]);
  }
}

LookAlikePairs CheckPairsForLookAlikes(const ImagesWithPlaces& images, std::vector<ImagePair> pairs,
                                       const std::set<ImagePair>& certain, Store& store,
                                       Runtime& runtime) {
  if (std::ranges::includes(certain, pairs)) return {};
  std::erase_if(pairs, [&](ImagePair pair) {
    return store.catalog().pairs.at(pair).UnguidedInlierCount() == 0;
  });
  MatchGraph graph =
      ReadMatchGraph(images.ids, pairs, store.VerifiedInliersOf(pairs), store, runtime.threads());
  const auto stored_pair_of = [&](const MatchedPair& pair) {
    return StoredPairOf(pair, images.ids);
  };
  LookAlikePairs result;
  const std::vector<bool> is_mirrored =
      FindMirroredImages(graph, MakeTrialMatcher(images.ids, store), runtime.threads());
  WarnOfMirroredImages(is_mirrored, images.ids, store.catalog(), runtime.progress());
  graph.ErasePairsIf([&](const MatchedPair& pair) {
    if (is_mirrored[pair.first] == is_mirrored[pair.second] ||
        certain.contains(stored_pair_of(pair)))
      return false;
    result.rejected.insert(stored_pair_of(pair));
    return true;
  });
  const LookAlikeContext context{
      images.places,
      [&](const MatchedPair& pair) { return certain.contains(stored_pair_of(pair)); },
      [&](std::span<const std::uint32_t> some) { return LoadScene(some, images.ids, store); }};
  // The steps of the models' alignment count as this stage's time, and not as stages of the job.
  StageTimeline timeline;
  const LookAlikes found = FindLookAlikes(
      graph, context, {.threads = runtime.threads(), .timeline = timeline, .stop = runtime.stop()});
  for (const std::size_t i : found.rejected)
    result.rejected.insert(stored_pair_of(graph.pairs()[i]));
  for (const std::size_t i : found.disputed)
    result.disputed.insert(stored_pair_of(graph.pairs()[i]));
  std::vector<MatchedPair> used = graph.TakePairs();
  OpenMpParallelForInChunks(used.size(), runtime.threads(), [&](std::size_t i) {
    store.KeepVerifiedInliers(images.ids[used[i].first], images.ids[used[i].second],
                              std::move(used[i].inliers));
  });
  return result;
}

}  // namespace tiepoint
