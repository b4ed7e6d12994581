// Mounts whose images are in one part get their relative poses from the frames that they share. A
// part that shares only frames with the others is joined by hand-eye calibration, which gives both
// a mount and that part's scale.
//
// The given poses have a unit of their own. Each fit between two given mounts measures it, and the
// measurements are averaged by their variances.

#include "multiview/rigs/rig_assembly.h"

#include <algorithm>

#include "multiview/alignment/similarity_fit.h"
#include "multiview/rigs/rig_frames.h"
#include "multiview/rigs/rigid_bodies.h"

namespace tiepoint {
namespace {

// The rig gives the model its scale only if the unit's standard deviation is below this share.
constexpr double kMaxRelativeSigmaOfUnit = 0.05;
// A measurement that is off by more than this many standard deviations is contradicted.
constexpr double kMaxSigmasOfUnit = 3;

PosesByMount PosesOfMounts(const Scene& scene, const Reconstruction& reconstruction, double scale) {
  PosesByMount poses;
  for (std::size_t image = 0; image < scene.images.size(); ++image) {
    const std::optional<RigMembership>& member = scene.images[image].rig;
    if (member && reconstruction.IsPlaced(image))
      poses[member->mount][member->frame] =
          Similarity{.scale = scale}(reconstruction.bundle.images[image].pose);
  }
  return poses;
}

class RigAssembly {
 public:
  RigAssembly(const Scene& scene, const LoosePart& first, GivenMounts use)
      : scene_(scene),
        mounts_(scene.mounts),
        depth_(first.depth),
        result_(first.reconstruction),
        bodies_(mounts_.size()) {
    for (SceneMount& mount : mounts_) {
      if (use == GivenMounts::kIgnored) mount.given.reset();
    }
    JoinMountsOf(first.reconstruction, 1);
  }

  bool TryToJoin(const Reconstruction& part) {
    for (const SharedFrames& shared :
         FindSharedFrames(PosesOfMounts(scene_, result_, 1), PosesOfMounts(scene_, part, 1))) {
      const std::optional<MountPrior> prior = PriorOn(shared);
      const std::optional<MountFit> fit = CalibrateHandEye(shared.poses, depth_, prior);
      if (!fit) continue;
      if (prior && !prior->has_length) MeasureUnit(shared, *fit);
      bodies_.Join(shared.first_mount, shared.second_mount, fit->relative);
      JoinMountsOf(part, fit->scale);
      AddImagesOf(part, shared, *fit);
      return true;
    }
    return false;
  }

  Reconstruction Finish() && {
    BundleRigs& rigs = result_.bundle.rigs;
    for (std::uint32_t mount = 0; mount < mounts_.size(); ++mount)
      rigs.mounts.push_back({bodies_.PoseOf(mount), bodies_.OriginOf(mount) == mount});
    rigs.frames = GroupIntoFrames(scene_, HoldGivenMounts());
    if (information_ > 0 && UnitSigma() < kMaxRelativeSigmaOfUnit * Unit())
      result_.rig_unit = Unit();
    CompleteFrames(result_);
    return std::move(result_);
  }

 private:
  // Returns the given pose of the second mount relative to the first, if both have one.
  std::optional<CameraPose> GivenBetween(std::uint32_t first, std::uint32_t second) const {
    const std::optional<CameraPose>& base = mounts_[first].given;
    const std::optional<CameraPose>& pose = mounts_[second].given;
    if (!base || !pose || mounts_[first].rig != mounts_[second].rig) return std::nullopt;
    return PoseRelativeTo(*base, *pose);
  }

  void MeasureUnit(const SharedFrames& shared, const MountFit& fit) {
    const std::optional<CameraPose> given = GivenBetween(shared.first_mount, shared.second_mount);
    if (!given || !(fit.centre_sigma > 0)) return;
    const double weight = 1 / (fit.centre_sigma * fit.centre_sigma);
    information_ += weight * given->centre.squaredNorm();
    weighted_unit_ += weight * given->centre.dot(fit.relative.centre);
  }

  double UnitSigma() const { return 1 / std::sqrt(information_); }

  // Known poses are taken to be in the rig's unit, unless the photos say otherwise.
  double Unit() const {
    if (information_ == 0) return 1;
    const double unit = weighted_unit_ / information_;
    if (!result_.anchored_images.empty() && std::abs(unit - 1) < kMaxSigmasOfUnit * UnitSigma())
      return 1;
    return std::max(unit, UnitSigma());
  }

  // Tells whether the unit is known well enough to put a camera at this given offset.
  bool KnowsLengthOf(const Eigen::Vector3d& offset) const {
    if (information_ == 0) return offset.isZero() || !result_.anchored_images.empty();
    return UnitSigma() * offset.norm() < kMaxMountSigma * depth_;
  }

  std::optional<MountPrior> PriorOn(const SharedFrames& shared) const {
    const std::uint32_t first = shared.first_mount;
    const std::uint32_t second = shared.second_mount;
    if (bodies_.AreJoined(first, second))
      return MountPrior{PoseRelativeTo(bodies_.PoseOf(first), bodies_.PoseOf(second)), true};
    const std::optional<CameraPose> given = GivenBetween(first, second);
    if (!given) return std::nullopt;
    const bool is_unit_precise = information_ > 0 ? UnitSigma() < kMaxRelativeSigmaOfUnit * Unit()
                                                  : KnowsLengthOf(given->centre);
    return MountPrior{{given->rotation, Unit() * given->centre}, is_unit_precise};
  }

  void JoinMountsOf(const Reconstruction& part, double scale) {
    bodies_.JoinThoseThatMoveTogether(
        PosesOfMounts(scene_, part, scale), depth_, kMaxMountSigma,
        [&](const SharedFrames& shared, const MountFit& fit) { MeasureUnit(shared, fit); });
  }

  // Each world drifts by itself, and so an image goes where the nearest shared frame puts it.
  void AddImagesOf(const Reconstruction& part, const SharedFrames& shared, const MountFit& fit) {
    for (std::size_t image = 0; image < scene_.images.size(); ++image) {
      if (!part.IsPlaced(image)) continue;
      const CameraPose& pose = part.bundle.images[image].pose;
      const PosesInFrame& nearest = *std::ranges::min_element(shared.poses, {}, [&](auto& frame) {
        return (frame.second.centre - pose.centre).squaredNorm();
      });
      const CameraPose relative =
          Similarity{.scale = fit.scale}(PoseRelativeTo(nearest.second, pose));
      result_.Place(image, ComposedPose(ComposedPose(nearest.first, fit.relative), relative));
    }
  }

  // Makes one body of each rig's given mounts and of all that are joined to them, in the
  // coordinates of the first. Returns a number for each mount's body.
  std::vector<std::uint32_t> HoldGivenMounts() {
    const auto count = static_cast<std::uint32_t>(mounts_.size());
    std::vector<BundleMount>& held = result_.bundle.rigs.mounts;
    std::vector<std::uint32_t> body_of_mount(count);
    for (std::uint32_t mount = 0; mount < count; ++mount)
      body_of_mount[mount] = bodies_.OriginOf(mount);
    std::vector<bool> is_given(count);
    for (std::uint32_t origin = 0; origin < count; ++origin) {
      for (std::uint32_t mount = origin; mount < count; ++mount) {
        const std::optional<CameraPose> given = GivenBetween(origin, mount);
        if (is_given[mount] || !given || !KnowsLengthOf(given->centre)) continue;
        is_given[mount] = true;
        held[mount] = {{given->rotation, Unit() * given->centre}};
        body_of_mount[mount] = count + origin;
        for (std::uint32_t other = 0; other < count; ++other) {
          if (is_given[other] || !bodies_.AreJoined(mount, other)) continue;
          const CameraPose relative = PoseRelativeTo(bodies_.PoseOf(mount), bodies_.PoseOf(other));
          held[other] = {.pose = ComposedPose(held[mount].pose, relative), .is_fixed = false};
          body_of_mount[other] = count + origin;
        }
      }
    }
    return body_of_mount;
  }

  const Scene& scene_;
  std::vector<SceneMount> mounts_;
  double depth_;
  Reconstruction result_;
  RigidBodies bodies_;
  // These are the sums of the unit's weights, and of its weighted measurements.
  double information_ = 0;
  double weighted_unit_ = 0;
};

// A camera that the first part lacks has its intrinsics from the first that uses it.
void AdoptCamerasOfParts(std::span<const LoosePart> parts, Bundle& bundle) {
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    const std::vector<bool> is_in_use = part->reconstruction.CamerasInUse();
    for (std::size_t camera = 0; camera < is_in_use.size(); ++camera) {
      if (is_in_use[camera]) bundle.cameras[camera] = part->reconstruction.bundle.cameras[camera];
    }
  }
}

}  // namespace

Reconstruction AssembleRigs(const Scene& scene, std::span<const LoosePart> parts, GivenMounts use) {
  RigAssembly assembly(scene, parts.front(), use);
  std::vector<const LoosePart*> waiting;
  for (const LoosePart& part : parts.subspan(1)) waiting.push_back(&part);
  const auto joins = [&](const LoosePart* part) {
    return assembly.TryToJoin(part->reconstruction);
  };
  // Each part that joins brings frames and mounts, through which an earlier one may join too.
  for (bool has_grown = true; has_grown;) has_grown = std::erase_if(waiting, joins) > 0;
  Reconstruction result = std::move(assembly).Finish();
  AdoptCamerasOfParts(parts, result.bundle);
  return result;
}

}  // namespace tiepoint
