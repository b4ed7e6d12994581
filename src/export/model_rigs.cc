#include "export/model_rigs.h"

#include <algorithm>

#include "base/median.h"
#include "geometry/cameras/absolute_pose.h"
#include "multiview/rigs/rigid_bodies.h"

namespace tiepoint {
namespace {

// Poses that alignment has held together differ by rounding alone, which is far below this many
// radians and depths.
constexpr double kRigidTolerance = 1e-6;
constexpr std::size_t kPointsSampledForDepth = 256;

double TypicalDepthOf(const ModelPiece& piece, const std::map<ImageId, CameraPose>& poses) {
  std::vector<double> depths;
  const std::size_t count = piece.points.size();
  for (std::size_t point = 0; point < count; point += 1 + count / kPointsSampledForDepth) {
    const CameraPose& pose = poses.at(piece.points.ObservationsOf(point)[0].image);
    depths.push_back((Eigen::Vector3d(piece.points.positions[point].data()) - pose.centre).norm());
  }
  return depths.empty() ? 1 : MedianOrZero(std::move(depths));
}

void CompareWithGivenPoses(const Rig& given, double depth, ModelRig& rig) {
  // These pair each pose in the model with the given one, both relative to the first such camera.
  std::optional<PosesInFrame> base;
  std::vector<std::pair<ModelMount*, PosesInFrame>> compared;
  for (ModelMount& mount : rig.mounts) {
    const std::optional<AbsolutePose> pose = GivenPoseInRig(given, mount.camera);
    if (!pose) continue;
    if (base) {
      compared.push_back({&mount,
                          {PoseRelativeTo(base->first, mount.pose),
                           PoseRelativeTo(base->second, ToCameraPose(*pose))}});
    } else {
      base = {mount.pose, ToCameraPose(*pose)};
    }
  }
  double product = 0;
  double squared_length = 0;
  for (const auto& [mount, poses] : compared) {
    product += poses.first.centre.dot(poses.second.centre);
    squared_length += poses.second.centre.squaredNorm();
  }
  const double scale = squared_length > 0 ? product / squared_length : 0;
  for (const auto& [mount, poses] : compared) {
    const auto& [found, wanted] = poses;
    mount->turn_from_given =
        Eigen::AngleAxisd(found.rotation * wanted.rotation.transpose()).angle();
    mount->is_as_given =
        DeviationOfPoses(found, {wanted.rotation, scale * wanted.centre}, depth) < kRigidTolerance;
    if (mount->is_as_given && scale > 0) rig.scale = scale;
  }
}

// Divides each rig of the database into those that are rigid in a piece.
class RigDivision {
 public:
  RigDivision(const ModelPiece& piece, const ModelContext& context) : context_(context) {
    for (const auto& [id, pose] : piece.images) poses_[id] = ToCameraPose(pose);
    depth_ = TypicalDepthOf(piece, poses_);
    last_rig_id_ = context.rigs.empty() ? 0 : context.rigs.rbegin()->first;
    last_frame_id_ = context.last_frame_id;
  }

  // `frames` has the rig's placed images by the ids of their frames.
  void Add(std::int64_t id, const std::map<std::int64_t, std::vector<ImageId>>& frames,
           RigsOfPiece& result) {
    const Rig& given = context_.rigs.at(id);
    std::vector<CameraId> cameras{given.reference_camera};
    for (const RigCamera& one : given.other_cameras) cameras.push_back(one.camera);
    const auto mount_of = [&](ImageId image) -> std::uint32_t {
      return std::ranges::find(cameras, context_.images.at(image).camera) - cameras.begin();
    };
    PosesByMount poses;
    for (const auto& [frame, images] : frames) {
      for (const ImageId image : images) poses[mount_of(image)][frame] = poses_.at(image);
    }
    RigidBodies bodies(cameras.size());
    bodies.JoinThoseThatMoveTogether(poses, depth_, kRigidTolerance);
    std::vector<ModelRig> rigs;
    std::map<std::uint32_t, std::size_t> rig_of_origin;
    for (const auto& [mount, of_frames] : poses) {
      if (rig_of_origin.emplace(bodies.OriginOf(mount), rigs.size()).second)
        rigs.push_back({rigs.empty() ? id : ++last_rig_id_});
      ModelRig& rig = rigs[rig_of_origin[bodies.OriginOf(mount)]];
      rig.mounts.push_back({cameras[mount], bodies.PoseOf(mount)});
    }
    for (ModelRig& rig : rigs) {
      const CameraPose first = rig.mounts[0].pose;
      for (ModelMount& mount : rig.mounts) mount.pose = PoseRelativeTo(first, mount.pose);
      rig.mounts[0].pose = {};
      CompareWithGivenPoses(given, depth_, rig);
    }
    for (const auto& [frame, images] : frames) AddFrames(frame, images, rigs, result.loose_images);
    std::ranges::move(rigs, std::back_inserter(result.rigs));
  }

 private:
  // The largest set of the images that agree on a pose keeps the frame's id.
  void AddFrames(std::int64_t id, std::span<const ImageId> images, std::span<ModelRig> rigs,
                 std::vector<ImageId>& loose_images) {
    std::vector<std::pair<ModelRig*, ModelFrame>> parts;
    for (ModelRig& rig : rigs) {
      for (const ModelMount& mount : rig.mounts) {
        const auto image = std::ranges::find(
            images, mount.camera, [&](ImageId one) { return context_.images.at(one).camera; });
        if (image == images.end()) continue;
        const CameraPose pose = ComposedPose(poses_.at(*image), PoseRelativeTo(mount.pose, {}));
        auto part = std::ranges::find_if(parts, [&](const auto& one) {
          return one.first == &rig &&
                 DeviationOfPoses(one.second.pose, pose, depth_) < kRigidTolerance;
        });
        if (part == parts.end()) part = parts.insert(part, {&rig, {id, pose, {}}});
        part->second.images.push_back(*image);
      }
    }
    std::ranges::stable_sort(parts, std::greater(),
                             [](const auto& part) { return part.second.images.size(); });
    for (auto& [rig, frame] : parts) {
      if (&frame != &parts[0].second) std::ranges::copy(frame.images, back_inserter(loose_images));
      if (&frame != &parts[0].second || rig != rigs.data()) frame.id = ++last_frame_id_;
      rig->frames.push_back(std::move(frame));
    }
  }

  const ModelContext& context_;
  std::map<ImageId, CameraPose> poses_;
  double depth_;
  std::int64_t last_rig_id_;
  std::int64_t last_frame_id_;
};

}  // namespace

std::optional<AbsolutePose> GivenPoseInRig(const Rig& rig, CameraId camera) {
  if (camera == rig.reference_camera) return AbsolutePose();
  const auto found = std::ranges::find(rig.other_cameras, camera, &RigCamera::camera);
  return found == rig.other_cameras.end() ? std::nullopt : found->cam_from_rig;
}

RigsOfPiece::RigsOfPiece(const ModelPiece& piece, const ModelContext& context) {
  std::map<std::int64_t, std::map<std::int64_t, std::vector<ImageId>>> frames_by_rig;
  for (const PlacedImage& placed : piece.images) {
    if (const std::optional<FrameOfImage>& frame = context.images.at(placed.image).frame)
      frames_by_rig[frame->rig][frame->frame].push_back(placed.image);
  }
  RigDivision division(piece, context);
  for (const auto& [rig, frames] : frames_by_rig) division.Add(rig, frames, *this);
}

}  // namespace tiepoint
