#include "pipeline/model/scene_rigs.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <set>

#include "export/model_rigs.h"
#include "geometry/cameras/absolute_pose.h"
#include "pipeline/model/model_summary.h"

namespace tiepoint {
namespace {

// A frame that changes the rig's scale by more than this share is worth telling of.
constexpr double kMaxUnremarkableChangeOfRigScale = 0.02;

// Another program may have left a frame with an image of a camera that its rig lacks, or with two
// of one camera. Such an image gets no frame.
void GiveImagesTheirFrames(const Catalog& catalog, const RigsAndFrames& stored,
                           ModelContext& context) {
  for (const auto& [id, frame] : stored.frames) {
    context.last_frame_id = id;
    const auto rig = stored.rigs.find(frame.rig);
    if (rig == stored.rigs.end()) continue;
    std::set<CameraId> vacant{rig->second.reference_camera};
    for (const RigCamera& one : rig->second.other_cameras) vacant.insert(one.camera);
    for (const ImageId image : frame.images) {
      const auto found = context.images.find(image);
      if (found != context.images.end() &&
          found->second.camera == catalog.images.at(image).camera &&
          vacant.erase(found->second.camera) > 0)
        found->second.frame = {id, frame.rig};
    }
  }
}

// Returns the number of `id`, which is the next one if it is new.
std::uint32_t NumberOfId(std::int64_t id, std::map<std::int64_t, std::uint32_t>& numbers) {
  return numbers.emplace(id, numbers.size()).first->second;
}

void WarnAboutGivenPoses(const ModelPiece& piece, const ModelRig& rig, const ModelContext& context,
                         Progress& progress) {
  const auto miss_of = [](const ModelMount& mount) {
    return mount.is_as_given ? std::nullopt : mount.turn_from_given;
  };
  const ModelMount worst = std::ranges::max(rig.mounts, {}, miss_of);
  const bool has_outer_frame = piece.georeference || piece.frame_source != FrameSource::kArbitrary;
  if (const std::optional<double> miss = miss_of(worst)) {
    progress.Warning(fmt::format(
        "the photos contradict the given poses in the rig, so those were estimated; "
        "the camera of {} is turned {:.2f} degrees from its given pose; check the "
        "cameras' parameters, and that the poses are cam_from_rig and not its inverse",
        NameOfFirstImageOf(worst.camera, piece, context), *miss * 180 / std::numbers::pi));
  } else if (rig.scale && !has_outer_frame) {
    progress.Warning(
        "the rig does not give the model its scale: its baselines are too short for the scene, or "
        "it turned too little");
  } else if (rig.scale && std::abs(*rig.scale - 1) > kMaxUnremarkableChangeOfRigScale) {
    progress.Warning(fmt::format(
        "in the model's frame, the rig's baselines are {:.4g} times as long as given", *rig.scale));
  }
}

// Returns the number of frames that have images in several pieces.
std::size_t CountDividedFrames(const SparseModel& model, const ModelContext& context) {
  std::map<std::int64_t, std::set<const ModelPiece*>> pieces_of_frame;
  for (const ModelPiece& piece : model.pieces) {
    for (const PlacedImage& placed : piece.images) {
      if (const std::optional<FrameOfImage>& frame = context.images.at(placed.image).frame)
        pieces_of_frame[frame->frame].insert(&piece);
    }
  }
  return std::ranges::count_if(pieces_of_frame,
                               [](const auto& entry) { return entry.second.size() > 1; });
}

}  // namespace

void AddRigsToInputs(const ReadModel& database, AlignInputs& inputs) {
  RigsAndFrames stored = database.Rigs();
  GiveImagesTheirFrames(database.catalog(), stored, inputs.context);
  inputs.context.rigs = std::move(stored.rigs);
  std::map<std::int64_t, std::uint32_t> rigs;
  std::map<std::int64_t, std::uint32_t> frames;
  std::map<std::int64_t, std::uint32_t> mounts;
  for (std::size_t i = 0; i < inputs.image_ids.size(); ++i) {
    const ModelImage& image = inputs.context.images.at(inputs.image_ids[i]);
    if (!image.frame) continue;
    const Rig& rig = inputs.context.rigs.at(image.frame->rig);
    if (rig.other_cameras.empty()) continue;
    const std::uint32_t mount = NumberOfId(image.camera, mounts);
    inputs.scene.images[i].rig = {NumberOfId(image.frame->frame, frames), mount};
    if (mount < inputs.scene.mounts.size()) continue;
    inputs.scene.mounts.push_back({NumberOfId(image.frame->rig, rigs)});
    const std::optional<AbsolutePose> given = GivenPoseInRig(rig, image.camera);
    if (!given) continue;
    const CameraPose pose = ToCameraPose(*given);
    if (!pose.centre.allFinite() || !pose.rotation.isUnitary())
      database.Fail(fmt::format("the pose of camera {} in its rig is not valid", image.camera));
    inputs.scene.mounts.back().given = pose;
  }
}

Hash WithHashOfRigs(Hash digest, const AlignInputs& inputs) {
  for (const auto& [id, rig] : inputs.context.rigs) {
    for (const auto& [camera, pose] : rig.other_cameras) {
      digest = HashOf(digest, id, rig.reference_camera, camera);
      if (pose) digest = HashOf(digest, pose->rotation, pose->translation);
    }
  }
  return digest;
}

void WarnAboutRigs(const SparseModel& model, const AlignInputs& inputs, Progress& progress) {
  if (inputs.scene.mounts.empty()) return;
  const ModelContext& context = inputs.context;
  // Held poses overrule the rig, and so their images say nothing of it.
  const auto is_held = [&](ImageId image) {
    return inputs.scene.policy.known_poses == KnownPoseUse::kHeld &&
           inputs.known_poses.contains(image);
  };
  for (const ModelPiece& piece : model.pieces) {
    RigsOfPiece found(piece, context);
    if (!std::ranges::all_of(piece.images, is_held, &PlacedImage::image)) {
      for (const ModelRig& rig : found.rigs) WarnAboutGivenPoses(piece, rig, context, progress);
    }
    std::erase_if(found.loose_images, is_held);
    if (found.loose_images.empty()) continue;
    progress.Warning(fmt::format(
        "{} photo(s) do not move with their rig, such as {}, and so were placed on their own; "
        "check that the cameras are synchronised, and that equal names mean equal instants",
        found.loose_images.size(), context.images.at(found.loose_images[0]).name));
  }
  if (const std::size_t divided = CountDividedFrames(model, context); divided > 0) {
    progress.Warning(fmt::format(
        "the rig cannot join the pieces that share {} frame(s): it must turn between frames, about "
        "two axes unless its true poses are given, and its cameras must be synchronised",
        divided));
  }
}

}  // namespace tiepoint
