#include "pipeline/model/align_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/openmp_for.h"
#include "database/positions.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/look_alikes/cell_motion.h"
#include "pipeline/model/scene_rigs.h"
#include "pipeline/options/recipes.h"
#include "pipeline/options/stored_options.h"
#include "pipeline/poses/known_cameras.h"
#include "store/image_numbering.h"
#include "store/oriented_pairs.h"
#include "store/scene_camera.h"

namespace tiepoint {
namespace {

PipelineSettings SettingsForAlignment(const ReadModel& database, OptionValues given) {
  given.merge(CheckedStoredOptions(database.StoredOptions(), database.name()));
  return ParseSettings(given);
}

SceneCamera CheckedSceneCamera(const ReadModel& database, CameraId id) {
  const CameraRecord& record = database.catalog().cameras.at(id);
  const std::string problem =
      IsSupportedCameraModel(record.camera.model)
          ? WhyCameraIsInvalid(record.camera)
          : fmt::format("its model {} is not supported", Name(record.camera.model));
  if (!problem.empty()) database.Fail(fmt::format("camera {} cannot be aligned: {}", id, problem));
  return SceneCameraOf(record);
}

// Gives the images their cameras in the scene. The intrinsics of known poses take the place of the
// database's, and may divide one of its cameras into several.
class SceneCameraList {
 public:
  SceneCameraList(const ReadModel& database, AlignInputs& inputs)
      : database_(database),
        inputs_(inputs),
        known_(KnownCamerasOf(database.catalog(), inputs.known_poses, inputs.settings.cameras)),
        next_id_(database.catalog().next_camera_id) {}

  // Returns the number of the image's camera, which it adds if need be.
  std::uint32_t NumberFor(ImageId image) {
    const CameraId stored = database_.catalog().images.at(image).camera;
    const auto known = known_.find(image);
    const Hash variant = known != known_.end() ? HashOfCamera(known->second) : 0;
    const auto [number, is_new] = numbers_.emplace(std::pair(stored, variant), numbers_.size());
    if (!is_new) return number->second;
    SceneCamera added = known != known_.end()
                            ? SceneCamera{known->second, !inputs_.settings.poses.are_refined}
                            : CheckedSceneCamera(database_, stored);
    added.is_fixed |= inputs_.holds_cameras;
    const CameraId id = inputs_.context.cameras.contains(stored) ? next_id_++ : stored;
    inputs_.camera_ids.push_back(id);
    inputs_.context.cameras[id] = added.camera;
    inputs_.scene.cameras.push_back(std::move(added));
    return number->second;
  }

 private:
  const ReadModel& database_;
  AlignInputs& inputs_;
  std::map<ImageId, Camera> known_;
  CameraId next_id_;
  std::map<std::pair<CameraId, Hash>, std::uint32_t> numbers_;
};

void ReadImagesAndCameras(const ReadModel& database, AlignInputs& inputs) {
  SceneCameraList cameras(database, inputs);
  for (const ImageId id : inputs.image_ids) {
    const ImageRecord& record = database.catalog().images.at(id);
    const std::uint32_t camera = cameras.NumberFor(id);
    inputs.context.images[id] = {record.name, inputs.camera_ids[camera]};
    const ImageOrigin origin = record.origin.value_or(ImageOrigin());
    inputs.scene.images.push_back({.camera = camera,
                                   .keypoints = {},
                                   .pixel_size = origin.pixel_size,
                                   .orientation = origin.orientation,
                                   .gps = database.GpsOf(id)});
    if (record.feature_type) {
      inputs.descriptors_hash =
          HashOf(inputs.descriptors_hash.value_or(0), id, origin.descriptors_hash);
    }
    if (const auto known = inputs.known_poses.find(id); known != inputs.known_poses.end())
      inputs.scene.images.back().known_pose = ToCameraPose(known->second.pose);
  }
}

// A pair's pose is stored in the order of its images' ids, and reversing it changes its last bits.
// Alignment can magnify those, so they are rounded off. The model then depends on the ids only
// where a value lies at the very edge of a step, which is rare.
RelativePose WithoutRoundingNoise(RelativePose pose) {
  constexpr double kStep = 0x1p-28;
  for (double& value : pose.rotation) value = std::round(value / kStep) * kStep;
  for (double& value : pose.translation) value = std::round(value / kStep) * kStep;
  return pose;
}

// A stored pose is used only if today's code found it with the scene's cameras, whose focal lengths
// were known.
std::vector<ScenePair> ReadScenePairs(const ReadModel& database, const AlignInputs& inputs) {
  const std::vector<ImageId>& ids = inputs.image_ids;
  const Catalog& catalog = database.catalog();
  const std::map<ImagePair, RelativePose> poses = database.VerifiedPoses();
  std::set<RecipeId> current_recipes;
  for (const auto& [id, recipe] : database.StoredRecipes()) {
    if (IsCurrentVerificationRecipe(recipe)) current_recipes.insert(id);
  }
  const ImageNumbering numbering(ids);
  const auto has_sound_camera = [&](ImageId id) {
    const Camera& camera = catalog.CameraOf(id);
    return camera.focal_known &&
           camera == inputs.context.cameras.at(inputs.context.images.at(id).camera);
  };
  std::vector<ScenePair> pairs;
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.InlierCount().value_or(0) == 0 || !numbering.Contains(pair)) continue;
    ScenePair& added = pairs.emplace_back(
        ScenePair{numbering.ToMatchedPair(pair, record, [&](ImageId from, ImageId to) {
          return database.VerifiedInliersOf(from, to);
        })});
    added.is_kept = catalog.IsKept(pair);
    const auto pose = poses.find(pair);
    const RecipeId recipe = record.geometry_provenance.value_or(Provenance()).recipe;
    if (pose != poses.end() && current_recipes.contains(recipe) && has_sound_camera(pair.first) &&
        has_sound_camera(pair.second)) {
      added.pose = WithoutRoundingNoise(
          ReversedIfIdsDescend(pose->second, ids[added.matches.first], ids[added.matches.second]));
    }
  }
  std::ranges::sort(pairs, {}, [](const ScenePair& pair) {
    return std::pair(pair.matches.first, pair.matches.second);
  });
  return pairs;
}

// A pair that the user excludes counts as a look-alike, since that is what the list is for.
std::vector<BarredPair> ReadBarredPairs(const Catalog& catalog, std::span<const ImageId> ids,
                                        const StrongLookAlikes& look_alikes) {
  const ImageNumbering numbering(ids);
  std::vector<BarredPair> barred;
  const auto add = [&](ImagePair pair, bool may_look_alike) {
    if (!numbering.Contains(pair)) return;
    const auto [first, second] = numbering.NumbersOf(pair);
    barred.push_back({first, second, may_look_alike});
  };
  for (const ImagePair pair : catalog.user_pair_lists.excluded.pairs)
    add(pair, /*may_look_alike=*/true);
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.IsVerified() && !record.IsAccepted() && !catalog.IsExcluded(pair))
      add(pair, look_alikes.Contains(pair));
  }
  std::ranges::sort(barred, {},
                    [](const BarredPair& pair) { return std::pair(pair.first, pair.second); });
  return barred;
}

void RemoveDistrustedStrays(AlignInputs& inputs) {
  std::map<std::uint32_t, std::vector<FeatureSummary>> summaries;
  const auto features_of = [&](std::uint32_t image) -> std::span<const FeatureSummary> {
    const View view = inputs.scene.ViewOf(image);
    std::vector<FeatureSummary>& features = summaries[image];
    if (features.empty())
      features = SummarizeKeypoints(view.keypoints, *view.camera, view.pixel_size);
    return features;
  };
  for (ScenePair& pair : inputs.pairs) {
    MatchedPair& matches = pair.matches;
    if (inputs.look_alikes.DistrustsStraysOf(StoredPairOf(matches, inputs.image_ids))) {
      RemoveStrays(features_of(matches.first), features_of(matches.second), matches);
    }
  }
}

}  // namespace

AlignInputs::AlignInputs(const ReadModel& database, const AlignOverrides& overrides, int threads,
                         Progress& progress)
    : settings(SettingsForAlignment(database, overrides.options)),
      holds_cameras(overrides.holds_cameras),
      user_pair_lists(database.catalog().user_pair_lists),
      look_alikes(database.catalog()),
      image_ids(database.catalog().ImagesWithFeatures()),
      barred_pairs(ReadBarredPairs(database.catalog(), image_ids, look_alikes)),
      database_path(database.name()) {
  const KnownPoseSource source(settings.poses, overrides.options, overrides.poses);
  title_of_poses = source.title();
  known_poses =
      source.Resolve(database.catalog(), [&] { return database.PhotoFolder(); }, progress);
  scene.policy.refines_principal_points = settings.refines_principal_points;
  if (settings.poses.are_refined) scene.policy.known_poses = KnownPoseUse::kRefined;
  ReadImagesAndCameras(database, *this);
  AddRigsToInputs(database, *this);
  OpenMpParallelFor(image_ids.size(), threads, [&](std::size_t i) {
    std::vector<Keypoint>& keypoints = context.images.at(image_ids[i]).keypoints;
    keypoints = database.KeypointsOf(image_ids[i]);
    scene.images[i].keypoints = keypoints;
  });
  pairs = ReadScenePairs(database, *this);
  RemoveDistrustedStrays(*this);
}

Hash AlignInputs::Digest() const {
  Hash digest =
      HashOf(kAlignRevision, scene.policy.refines_principal_points, image_ids, camera_ids);
  for (const SceneCamera& one : scene.cameras)
    digest = HashOf(digest, HashOfCamera(one.camera), one.is_fixed, one.is_focal_from_exif);
  for (std::size_t i = 0; i < image_ids.size(); ++i) {
    const SceneImage& image = scene.images[i];
    const ModelImage& named = context.images.at(image_ids[i]);
    const FrameOfImage frame = named.frame.value_or(FrameOfImage());
    digest = HashOf(digest, named.name, frame.frame, frame.rig, image.camera, image.keypoints,
                    image.pixel_size, image.orientation, HashOfPosition(image.gps));
  }
  for (const auto& [matches, pose, is_kept] : pairs) {
    digest = HashOf(digest, matches.first, matches.second, matches.inliers, matches.unguided_count);
    if (pose) digest = HashOf(digest, pose->rotation, pose->translation);
    if (is_kept) digest = HashOf(digest, is_kept);
  }
  for (const auto [first, second, may_look_alike] : barred_pairs)
    digest = HashOf(digest, first, second, may_look_alike);
  digest = WithHashOfRigs(HashOf(digest, descriptors_hash.value_or(0)), *this);
  if (known_poses.empty()) return digest;
  return HashOf(digest, HashOfKnownPoses(known_poses), scene.policy.known_poses);
}

Hash AlignInputs::MethodDigest() const {
  using enum OptionGroup;
  Hash digest = HashOf(kAlignRevision, holds_cameras, known_poses.empty());
  for (const OptionSpec& spec : OptionTable()) {
    if (spec.group != kPhotos && spec.group != kKnownPoses && spec.group != kPublishing &&
        !IsPathOption(spec.name)) {
      digest = HashOf(digest, spec.name, spec.get(settings));
    }
  }
  // Users change the lists to mend a wrong model, which must then not be the start of the next.
  for (const ImagePair pair : user_pair_lists.excluded.pairs)
    digest = HashOf(digest, std::string_view(kExcludePairsOption), pair.Id());
  for (const ImagePair pair : user_pair_lists.kept.pairs)
    digest = HashOf(digest, std::string_view(kKeepPairsOption), pair.Id());
  // Nor must a model that a newly found look-alike may have folded.
  return look_alikes.AddTo(digest);
}

ModelWithContext ReadCurrentModel(const ReadModel& database, int threads) {
  if (database.ModelWithoutPoints().model.pieces.empty())
    database.Fail("it holds no model; `tiepoint align` makes one");
  // The stand-in's mapper may have made the model with the cameras held.
  for (const bool holds_cameras : {false, true}) {
    Progress silence;
    AlignInputs inputs(database, {.holds_cameras = holds_cameras}, threads, silence);
    if (std::optional<StoredModel> stored = database.ModelMadeFrom(inputs.Digest()))
      return {std::move(stored->model), std::move(inputs.context)};
  }
  database.Fail("its model is out of date; `tiepoint align` brings it up to date");
}

}  // namespace tiepoint
