// The images are first aligned as if there were no rig, in as many parts as they form. That needs
// no mount to be known, and it measures how well the matches can be explained at all.
//
// The parts are then assembled and refined under the strictest of these hypotheses with which every
// camera keeps nearly all that support:
//
// 1. The rig is rigid, and the given poses in it are right.
// 2. It is rigid, and all its poses are to be estimated.
// 3. It is not rigid.
//
// Where the cameras do not overlap, a wrong given pose bends the model and loses few points. So the
// first must also stand a trial adjustment that frees the given poses.
//
// A rig that hardly moves gives poor parts or none. So the first hypothesis has a second try, with
// a model that grows from one frame.

#include "multiview/rigs/rig_start.h"

#include <algorithm>
#include <functional>

#include "multiview/alignment/first_poses.h"
#include "multiview/alignment/known_poses.h"
#include "multiview/alignment/piece_joining.h"
#include "multiview/alignment/pose_matching.h"
#include "multiview/alignment/refinement.h"
#include "multiview/alignment/starts.h"
#include "multiview/alignment/triangulation.h"
#include "multiview/rigs/frame_start.h"
#include "multiview/rigs/mount_fit.h"
#include "multiview/rigs/rig_assembly.h"
#include "multiview/rigs/rig_frames.h"

namespace tiepoint {
namespace {

// A rig is contradicted if one of its cameras keeps less than the first share of its support, and a
// single image is if it keeps less than the second. Each image may also lose the fewest points
// that place an image, since its free pose can fit so many false matches.
constexpr double kMinShareOfSupportOfMount = 0.9;
constexpr double kMinShareOfSupportOfImage = 0.5;
// A given mount is contradicted if freeing it leaves less than this share of the cost, and moves it
// by more than a careful calibration is off, which is half a degree or as much of the depth.
constexpr double kMinShareOfCostWithFreeMounts = 0.5;
constexpr double kMaxDeviationOfGivenMount = 0.0087;

// An image's support is the number of its measurements that agree with their points. Their errors
// do not count, since even a careful calibration of a rig is a pixel or two off.
std::vector<double> SupportOfImages(const MeasuredPoints& points, std::size_t image_count) {
  std::vector<double> support(image_count);
  for (const Measurement& measurement : points.tracks.measurements) ++support[measurement.image];
  return support;
}

// Frees the given mounts that are `chosen`, and tells whether an adjustment then gains much. The
// mount at a rig's origin stays, since it gives the rig its coordinates.
bool GainsFromFreeing(const std::function<bool(std::size_t)>& chosen, Bundle& bundle,
                      const AlignmentRuntime& runtime) {
  bool has_freed_any = false;
  for (std::size_t i = 0; i < bundle.rigs.mounts.size(); ++i) {
    BundleMount& mount = bundle.rigs.mounts[i];
    const bool is_origin = mount.pose.rotation.isIdentity() && mount.pose.centre.isZero();
    if (!mount.is_fixed || is_origin || !chosen(i)) continue;
    mount.is_fixed = false;
    has_freed_any = true;
  }
  if (!has_freed_any) return false;
  const AdjustmentSummary summary = AdjustRobustly(bundle, runtime);
  return summary.final_cost < kMinShareOfCostWithFreeMounts * summary.initial_cost;
}

// A mount with few points may move far while the others' small errors make the gain. So those that
// move far are then freed alone.
bool FitsBetterWithFreeMounts(const Bundle& held, const AlignmentRuntime& runtime) {
  Bundle all_free = held;
  if (!GainsFromFreeing([](std::size_t /*mount*/) { return true; }, all_free, runtime))
    return false;
  const double depth = MedianDepthOfPoints(held);
  const auto has_moved_far = [&](std::size_t mount) {
    return DeviationOfPoses(held.rigs.mounts[mount].pose, all_free.rigs.mounts[mount].pose, depth) >
           kMaxDeviationOfGivenMount;
  };
  Bundle some_free = held;
  return GainsFromFreeing(has_moved_far, some_free, runtime);
}

// Aligns a group's images without their rigs.
class LooseAlignment {
 public:
  LooseAlignment(ImageGroup& whole, const PoseMatchingInputs& matching,
                 const AlignmentRuntime& runtime)
      : whole_(whole), runtime_(runtime), why_unplaced_(whole.scene.images.size()) {
    runtime_.report_progress = [](double /*share*/) {};
    ImageGroup loose{whole.scene, std::exchange(whole.pairs, {}), whole.original_images,
                     whole.original_cameras};
    for (SceneImage& image : loose.scene.images) image.rig.reset();
    double share_done = 0;
    for (ImageGroup& connected : SplitIntoConnectedGroups(std::move(loose))) {
      AlignGroupAndLeftovers(connected, matching);
      for (ScenePair& pair : connected.pairs) {
        pair.matches.first = whole.NumberOfImage(connected.original_images[pair.matches.first]);
        pair.matches.second = whole.NumberOfImage(connected.original_images[pair.matches.second]);
        whole.pairs.push_back(std::move(pair));
      }
      share_done += static_cast<double>(connected.scene.images.size()) / why_unplaced_.size();
      runtime.report_progress(0.4 * share_done);
    }
    std::ranges::sort(whole.pairs, {}, [](const ScenePair& pair) {
      return std::pair(pair.matches.first, pair.matches.second);
    });
    // The part with the known poses gives the frame, and so it comes first.
    std::ranges::stable_sort(parts_, std::greater(), [](const LoosePart& part) {
      return std::pair(part.reconstruction.anchored_images.size(),
                       part.reconstruction.CountPlaced());
    });
  }

  std::span<const LoosePart> parts() const { return parts_; }

  // Gives the unplaced images the reasons that they had without the rig.
  Reconstruction WithReasons(Reconstruction reconstruction) const {
    for (std::size_t image = 0; image < why_unplaced_.size(); ++image) {
      if (!reconstruction.IsPlaced(image))
        reconstruction.why_unplaced[image] =
            why_unplaced_[image].value_or(UnplacedReason::kNoPairs);
    }
    return reconstruction;
  }

 private:
  void AlignGroupAndLeftovers(ImageGroup& connected, const PoseMatchingInputs& matching) {
    std::vector<ImageGroup> leftovers = AlignPart(connected, matching);
    for (std::size_t next = 0; next < leftovers.size(); ++next)
      std::ranges::move(AlignPart(leftovers[next], {}), std::back_inserter(leftovers));
  }

  // Returns the groups that the part leaves over.
  std::vector<ImageGroup> AlignPart(ImageGroup& group, const PoseMatchingInputs& matching) {
    Reconstruction found = StartFromKnownOrEarlierPoses(group.scene, group.pairs, runtime_);
    if (found.CountPlaced() > 0 && found.CountPlaced() < group.scene.images.size())
      MatchFromPoses(group, found, matching, runtime_);
    for (std::size_t image = 0; image < group.scene.images.size(); ++image) {
      std::optional<UnplacedReason>& reason =
          why_unplaced_[whole_.NumberOfImage(group.original_images[image])];
      if (!reason) reason = found.why_unplaced[image].value_or(UnplacedReason::kTooFewPoints);
    }
    if (found.CountPlaced() == 0 || found.bundle.points.size() == 0) return {};
    Reconstruction part = InWholeGroup(found, group, whole_);
    for (const std::uint32_t image : found.anchored_images) {
      const std::uint32_t number = whole_.NumberOfImage(group.original_images[image]);
      part.anchored_images.push_back(number);
      part.bundle.images[number].freedom = found.bundle.images[image].freedom;
    }
    parts_.push_back({std::move(part), MedianDepthOfPoints(found.bundle)});
    return LeftoverGroups(group, found);
  }

  const ImageGroup& whole_;
  AlignmentRuntime runtime_;
  std::vector<LoosePart> parts_;
  // This is empty for an image that is in no pair.
  std::vector<std::optional<UnplacedReason>> why_unplaced_;
};

// Holds hypotheses about the rigs against the support that the images have without them.
class RigTrial {
 public:
  RigTrial(const ImageGroup& group, std::span<const LoosePart> parts,
           const AlignmentRuntime& runtime)
      : scene_(group.scene),
        pairs_(group.pairs),
        runtime_(runtime),
        tracks_(FirstTracks(scene_, group.pairs, runtime)),
        loose_support_(scene_.images.size()) {
    for (const LoosePart& part : parts) {
      const std::vector<double> support = SupportOfImages(
          Triangulate(tracks_, part.reconstruction, kMaxReprojectionError, runtime.threads).points,
          scene_.images.size());
      std::ranges::transform(support, loose_support_, loose_support_.begin(), std::plus());
    }
  }

  // Refines and grows an assembly, and returns whether the photos bear it out.
  bool Confirms(Reconstruction& assembly) const {
    RefineReconstruction(assembly, tracks_, runtime_);
    const std::vector<double> support = SupportOfImages(
        Triangulate(tracks_, assembly, kMaxReprojectionError, runtime_.threads).points,
        scene_.images.size());
    // These have an element for each mount.
    std::vector<double> now(scene_.mounts.size());
    std::vector<double> before(now.size());
    std::vector<int> margins(now.size());
    std::vector<std::uint32_t> contradicted;
    for (std::uint32_t image = 0; image < support.size(); ++image) {
      const std::optional<RigMembership>& member = scene_.images[image].rig;
      if (!member || !assembly.IsPlaced(image)) continue;
      // A camera may have missed its instant in one frame of five.
      constexpr int kFittingImagesPerContradicted = 4;
      const double kept = support[image] + kMinPointsPerImage;
      if (kept < kMinShareOfSupportOfImage * loose_support_[image]) {
        contradicted.push_back(image);
        margins[member->mount] -= kFittingImagesPerContradicted;
      } else {
        ++margins[member->mount];
        now[member->mount] += kept;
        before[member->mount] += loose_support_[image];
      }
    }
    for (std::size_t mount = 0; mount < now.size(); ++mount) {
      if (margins[mount] < 0 || now[mount] < kMinShareOfSupportOfMount * before[mount])
        return false;
    }
    for (const std::uint32_t image : contradicted) {
      DetachFromFrame(image, assembly.bundle.rigs);
      assembly.Remove(image, UnplacedReason::kTooFewPoints);
    }
    Grow(assembly);
    if (assembly.CountPlaced() == 0) return false;
    // Freshly triangulated points would gain from any adjustment, which must not count for the
    // trial.
    AdjustRobustly(assembly.bundle, runtime_);
    return !FitsBetterWithFreeMounts(assembly.bundle, runtime_);
  }

  void Grow(Reconstruction& reconstruction) const {
    RefineAndGrow(reconstruction, tracks_, runtime_);
  }

  // Returns the model that grows from one frame, if the photos bear it out.
  std::optional<Reconstruction> GrowFromOneFrame() const {
    std::optional<Reconstruction> grown = StartFromOneFrame(scene_, pairs_, runtime_.threads);
    if (!grown) return std::nullopt;
    Grow(*grown);
    if (grown->CountPlaced() == 0 || !Confirms(*grown)) return std::nullopt;
    return grown;
  }

 private:
  const Scene& scene_;
  std::span<const ScenePair> pairs_;
  const AlignmentRuntime& runtime_;
  MeasuredTracks tracks_;
  std::vector<double> loose_support_;
};

// Tells whether the user gave the relative pose of any two mounts.
bool HasGivenMounts(const Scene& scene) {
  std::vector<int> counts(scene.mounts.size());
  return std::ranges::any_of(scene.mounts, [&](const SceneMount& mount) {
    return mount.given && ++counts[mount.rig] > 1;
  });
}

Reconstruction StrictestConfirmedModel(const Scene& scene, std::span<const LoosePart> parts,
                                       const RigTrial& trial) {
  if (parts.empty()) return trial.GrowFromOneFrame().value_or(Reconstruction(scene));
  Reconstruction estimated = AssembleRigs(scene, parts, GivenMounts::kIgnored);
  std::optional<Reconstruction> held;
  if (HasGivenMounts(scene)) held = AssembleRigs(scene, parts, GivenMounts::kHeld);
  // Wrong given poses may keep out a part that estimated ones let in, and then come last.
  const std::size_t most_placed = estimated.CountPlaced();
  const bool is_held_first = held && held->CountPlaced() >= most_placed;
  if (held && is_held_first && trial.Confirms(*held)) return *std::move(held);
  std::optional<Reconstruction> grown = trial.GrowFromOneFrame();
  if (grown && grown->CountPlaced() >= most_placed) return *std::move(grown);
  if (trial.Confirms(estimated)) return estimated;
  if (held && !is_held_first && trial.Confirms(*held)) return *std::move(held);
  Reconstruction without_rigs = parts.front().reconstruction;
  trial.Grow(without_rigs);
  return without_rigs;
}

}  // namespace

Reconstruction StartWithRigs(ImageGroup& group, const PoseMatchingInputs& matching,
                             const AlignmentRuntime& runtime) {
  const LooseAlignment loose(group, matching, runtime);
  // Known poses that show no point cannot give the other images their frame.
  if (!loose.parts().empty() && loose.parts().front().reconstruction.anchored_images.empty()) {
    for (SceneImage& image : group.scene.images) image.known_pose.reset();
  }
  const RigTrial trial(group, loose.parts(), runtime);
  return loose.WithReasons(StrictestConfirmedModel(group.scene, loose.parts(), trial));
}

}  // namespace tiepoint
