#include "pipeline/model/align_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/pooled_for.h"
#include "database/positions.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/options/recipes.h"
#include "store/oriented_pairs.h"

namespace tiepoint {
namespace {

constexpr int kProgressStepsOfAlignment = 100;

SceneCamera SceneCameraOf(const ReadModel& database, CameraId id, bool holds_cameras) {
  const CameraRecord& record = database.catalog().cameras.at(id);
  const std::string problem =
      IsSupportedCameraModel(record.camera.model)
          ? WhyCameraIsInvalid(record.camera)
          : fmt::format("its model {} is not supported", Name(record.camera.model));
  if (!problem.empty()) database.Fail(fmt::format("camera {} cannot be aligned: {}", id, problem));
  return {record.camera, holds_cameras || record.focal_source == FocalSource::kUser,
          record.focal_source == FocalSource::kExif};
}

void ReadImagesAndCameras(const ReadModel& database, bool holds_cameras, AlignInputs& inputs) {
  const Catalog& catalog = database.catalog();
  const std::map<ImageId, SingleImageFrame> frames = database.SingleImageFrames();
  std::map<CameraId, std::uint32_t> camera_numbers;
  for (const ImageId id : inputs.image_ids) {
    const ImageRecord& record = catalog.images.at(id);
    const auto [camera, is_new] = camera_numbers.emplace(record.camera, camera_numbers.size());
    if (is_new) {
      inputs.camera_ids.push_back(record.camera);
      inputs.scene.cameras.push_back(SceneCameraOf(database, record.camera, holds_cameras));
      inputs.context.cameras[record.camera] = inputs.scene.cameras.back().camera;
    }
    ModelImage& image = inputs.context.images[id] = {record.name, record.camera};
    if (const auto frame = frames.find(id); frame != frames.end()) image.frame = frame->second;
    const ImageOrigin origin = record.origin.value_or(ImageOrigin());
    inputs.scene.images.push_back({.camera = camera->second,
                                   .keypoints = {},
                                   .pixel_size = origin.pixel_size,
                                   .orientation = origin.orientation,
                                   .gps = database.GpsOf(id)});
  }
}

// A stored pose is used only if today's code found it with known focal lengths.
std::vector<ScenePair> ReadScenePairs(const ReadModel& database, std::span<const ImageId> ids) {
  const Catalog& catalog = database.catalog();
  const std::map<ImagePair, RelativePose> poses = database.VerifiedPoses();
  std::set<RecipeId> current_recipes;
  for (const auto& [id, recipe] : database.StoredRecipes()) {
    if (IsCurrentVerificationRecipe(recipe)) current_recipes.insert(id);
  }
  std::unordered_map<ImageId, std::uint32_t> numbers;
  for (const ImageId id : ids) numbers.emplace(id, numbers.size());
  std::vector<ScenePair> pairs;
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.InlierCount().value_or(0) == 0 || pair.first == pair.second ||
        !numbers.contains(pair.first) || !numbers.contains(pair.second)) {
      continue;
    }
    const auto [first, second] = std::minmax(numbers.at(pair.first), numbers.at(pair.second));
    Matches inliers = database.VerifiedInliersOf(ids[first], ids[second]);
    const std::size_t unguided_count = std::min(record.UnguidedInlierCount(), inliers.size());
    pairs.push_back({{first, second, std::move(inliers), unguided_count}});
    const auto pose = poses.find(pair);
    const RecipeId recipe = record.geometry_provenance.value_or(Provenance()).recipe;
    if (pose != poses.end() && current_recipes.contains(recipe) &&
        catalog.CameraOf(pair.first).focal_known && catalog.CameraOf(pair.second).focal_known) {
      pairs.back().pose = ReversedIfIdsDescend(pose->second, ids[first], ids[second]);
    }
  }
  std::ranges::sort(pairs, {}, [](const ScenePair& pair) {
    return std::pair(pair.matches.first, pair.matches.second);
  });
  return pairs;
}

void NumberByIds(const AlignInputs& inputs, SparseModel& model) {
  const auto to_image_id = [&](std::uint32_t& image) {
    image = static_cast<std::uint32_t>(inputs.image_ids[image]);
  };
  for (ModelPiece& piece : model.pieces) {
    for (RefinedCamera& one : piece.cameras)
      one.camera = static_cast<std::uint32_t>(inputs.camera_ids[one.camera]);
    for (PlacedImage& one : piece.images) to_image_id(one.image);
    for (PointObservation& one : piece.points.observations) to_image_id(one.image);
    std::optional<Georeference>& georeference = piece.georeference;
    if (!georeference) continue;
    for (Georeference::Residual& one : georeference->residuals) to_image_id(one.image);
  }
  for (UnplacedImage& one : model.unplaced) to_image_id(one.image);
}

}  // namespace

AlignInputs::AlignInputs(const ReadModel& database, bool holds_cameras, int threads)
    : image_ids(database.catalog().ImagesWithFeatures()) {
  ReadImagesAndCameras(database, holds_cameras, *this);
  OpenMpParallelFor(image_ids.size(), threads, [&](std::size_t i) {
    std::vector<Keypoint>& keypoints = context.images.at(image_ids[i]).keypoints;
    keypoints = database.KeypointsOf(image_ids[i]);
    scene.images[i].keypoints = keypoints;
  });
  pairs = ReadScenePairs(database, image_ids);
}

Hash AlignInputs::Digest() const {
  Hash digest = HashOf(kAlignRevision, image_ids, camera_ids);
  for (const SceneCamera& one : scene.cameras)
    digest = HashOf(digest, HashOfCamera(one.camera), one.is_fixed, one.is_focal_from_exif);
  for (std::size_t i = 0; i < image_ids.size(); ++i) {
    const SceneImage& image = scene.images[i];
    const ModelImage& named = context.images.at(image_ids[i]);
    const SingleImageFrame frame = named.frame.value_or(SingleImageFrame{0, 0});
    digest = HashOf(digest, named.name, frame.frame, frame.rig, image.camera, image.keypoints,
                    image.pixel_size, image.orientation, HashOfPosition(image.gps));
  }
  for (const auto& [matches, pose] : pairs) {
    digest = HashOf(digest, matches.first, matches.second, matches.inliers, matches.unguided_count);
    if (pose) digest = HashOf(digest, pose->rotation, pose->translation);
  }
  return digest;
}

SparseModel AlignImages(AlignInputs& inputs, Runtime& runtime, const BundleAdjuster& adjust) {
  runtime.progress().Begin("align", kProgressStepsOfAlignment, "steps");
  int steps_done = 0;
  const auto report_progress = [&](double share) {
    for (; steps_done + 1 <= share * kProgressStepsOfAlignment; ++steps_done)
      runtime.progress().Step();
  };
  SparseModel model = AlignScene(inputs.scene, std::exchange(inputs.pairs, {}),
                                 {.threads = runtime.threads(),
                                  .timeline = runtime.timeline(),
                                  .report_progress = report_progress,
                                  .stop = runtime.stop(),
                                  .adjust = adjust});
  report_progress(1);
  NumberByIds(inputs, model);
  return model;
}

}  // namespace tiepoint
