// Levenberg-Marquardt on the Schur complement (Triggs et al., "Bundle adjustment: a modern
// synthesis", 2000). The robust loss enters by reweighting each measurement at every iteration.

#include "multiview/adjustment/bundle_adjustment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/openmp_for.h"
#include "multiview/adjustment/reprojection.h"
#include "multiview/adjustment/rig_system.h"
#include "multiview/adjustment/schur_complement.h"
#include "tiepoint/error.h"

namespace tiepoint {
namespace {

// The damping is relative to the diagonal of the normal equations. It starts low, because the slow
// bending of a large scene is damped first, and its floor keeps the free frame from being singular.
constexpr double kInitialDamping = 1e-6;
constexpr double kMinDamping = 1e-9;
constexpr double kMaxDamping = 1e3;
constexpr double kDampingFactor = 10;
constexpr double kCorrectionDamping = 1e-4;
constexpr int kMaxCorrections = 3;

// The unknowns of a bundle.
struct BundleUnknowns {
  BundleUnknowns(const Bundle& bundle, const MeasurementIndex& index, int block_size)
      : layout(bundle.images.size(), block_size),
        first_image_of_camera(bundle.cameras.size()),
        free_parameters(bundle.cameras.size()) {
    std::vector<int> first_unknowns(bundle.cameras.size());
    for (std::size_t image = 0; image < bundle.images.size(); ++image) {
      if (index[image].empty()) continue;
      const PoseFreedom freedom = bundle.images[image].freedom;
      if (freedom == PoseFreedom::kFree) layout.Assign(image, 0, 3, layout.AddUnknowns(3));
      if (freedom != PoseFreedom::kFixed)
        layout.Assign(image, kFirstTurnSlot, 3, layout.AddUnknowns(3));
      const std::uint32_t camera = bundle.images[image].camera;
      const std::vector<FreeIntrinsic>& free = bundle.cameras[camera].free_intrinsics;
      const auto count = static_cast<int>(free.size());
      if (count > 0 && !first_image_of_camera[camera]) {
        first_image_of_camera[camera] = image;
        first_unknowns[camera] = layout.AddUnknowns(count);
        for (const FreeIntrinsic& one : free) free_parameters[camera].push_back(one.index);
      }
      layout.Assign(image, kFirstIntrinsicSlot, count, first_unknowns[camera]);
    }
  }

  // Calls `visit(camera, intrinsic, image, slot)` for each intrinsic that is an unknown, with one
  // of the slots that stand for it.
  template <class Visit>
  void ForEachIntrinsic(const Bundle& bundle, const Visit& visit) const {
    for (std::size_t camera = 0; camera < bundle.cameras.size(); ++camera) {
      const std::optional<std::size_t> image = first_image_of_camera[camera];
      if (!image) continue;
      int slot = kFirstIntrinsicSlot;
      for (const FreeIntrinsic& intrinsic : bundle.cameras[camera].free_intrinsics)
        visit(camera, intrinsic, static_cast<Eigen::Index>(*image), slot++);
    }
  }

  BlockLayout layout;
  // This is empty for a camera that does not change.
  std::vector<std::optional<std::size_t>> first_image_of_camera;
  std::vector<std::vector<int>> free_parameters;
};

// The values that a step changes.
struct Estimate {
  std::vector<BundleCamera> cameras;
  std::vector<BundleImage> images;
  std::vector<Eigen::Vector3d> positions;
  BundleRigs rigs;
};

template <int kBlockSize>
class LevenbergMarquardt {
 public:
  LevenbergMarquardt(Bundle& bundle, const AdjustmentOptions& options)
      : bundle_(bundle),
        options_(options),
        index_(bundle.points.tracks, bundle.images.size()),
        unknowns_(bundle, index_, kBlockSize),
        schur_(bundle.points.tracks, index_, unknowns_.layout, options.threads),
        trial_{bundle.cameras, bundle.images, bundle.points.positions, bundle.rigs} {
    if (bundle.rigs.frames.empty()) return;
    rigs_.emplace(bundle, index_, unknowns_.layout);
    rigs_->PlaceFollowers(bundle.rigs, bundle.images);
    trial_.images = bundle.images;
  }

  AdjustmentSummary Run() {
    const double initial_cost = CostOfTrial([](std::size_t /*point*/) {});
    AdjustmentSummary summary{initial_cost, initial_cost, 0};
    const auto is_negligible = [&](double cost) {
      return std::abs(summary.final_cost - cost) <= options_.function_tolerance * cost;
    };
    double damping = kInitialDamping;
    while (summary.iterations < options_.max_iterations && damping < kMaxDamping) {
      ++summary.iterations;
      double cost = TryStep(damping);
      const bool has_converged = std::isfinite(cost) && is_negligible(cost);
      if (cost < summary.final_cost) {
        damping = std::max(damping / kDampingFactor, kMinDamping);
      } else if (std::isfinite(cost) && !has_converged && damping < kCorrectionDamping) {
        cost = CorrectTrial(cost, summary.final_cost);
      }
      if (cost < summary.final_cost) {
        SwapBundleWith(trial_);
        summary.final_cost = cost;
      } else {
        damping = std::max(damping, kInitialDamping) * kDampingFactor;
      }
      if (has_converged) break;
    }
    return summary;
  }

 private:
  void SwapBundleWith(Estimate& estimate) {
    std::swap(bundle_.cameras, estimate.cameras);
    std::swap(bundle_.images, estimate.images);
    std::swap(bundle_.points.positions, estimate.positions);
    std::swap(bundle_.rigs, estimate.rigs);
  }

  // Takes further steps from a trial whose cost is too high, and returns its new cost. Where a
  // focal length trades against depth the cost has a narrow, curved valley. A long step along it
  // ends up its side, and a short one from there returns to the floor, much further on than damping
  // alone would get (the watchdog technique of Chamberlain et al., 1982).
  double CorrectTrial(double cost, double cost_to_beat) {
    Estimate kept = trial_;
    SwapBundleWith(kept);
    for (int step = 0; step < kMaxCorrections && cost >= cost_to_beat; ++step) {
      const double corrected = TryStep(kCorrectionDamping);
      if (!(corrected < cost)) break;
      SwapBundleWith(trial_);
      cost = corrected;
    }
    SwapBundleWith(kept);
    trial_ = std::move(kept);
    return cost;
  }

  // Makes the trial one step from the bundle, and returns its cost, which is infinite if it failed.
  double TryStep(double damping) {
    constexpr double kFailed = std::numeric_limits<double>::infinity();
    if (options_.stop.stop_requested()) throw Interrupted();
    const std::vector<Lens> lenses = LensesOf(bundle_.cameras);
    OpenMpParallelForInChunks(bundle_.points.size(), options_.threads, [&](std::size_t point) {
      Linearize(point, lenses);
      schur_.EliminatePoint(point, damping);
    });
    schur_.BuildReducedSystem(damping);
    AddPriors(schur_.system());
    const std::optional<Eigen::VectorXd> steps =
        rigs_ ? rigs_->Solve(schur_.system(), bundle_, options_.threads, trial_.rigs.mounts)
              : schur_.SolveForImages(bundle_.images);
    if (!steps || !MoveTrialCameras(*steps)) return kFailed;
    return CostOfTrial([&](std::size_t point) {
      trial_.positions[point] = bundle_.points.positions[point] + schur_.StepOfPoint(point, *steps);
    });
  }

  void Linearize(std::size_t point, std::span<const Lens> lenses) {
    const double squared_scale = options_.loss_scale * options_.loss_scale;
    auto linearized = schur_.MeasurementsOf(point).begin();
    for (const Measurement& measurement : bundle_.points.tracks[point]) {
      const BundleImage& image = bundle_.images[measurement.image];
      const std::vector<int>& parameters = unknowns_.free_parameters[image.camera];
      const Reprojection error =
          Reproject(lenses[image.camera], image.pose, bundle_.points.positions[point], measurement,
                    parameters);
      const double weight =
          std::sqrt(squared_scale / (squared_scale + error.residual.squaredNorm()));
      linearized->residual = weight * error.residual;
      linearized->by_point = weight * error.by_point;
      linearized->by_image.setZero();
      linearized->by_image.template leftCols<kFirstIntrinsicSlot>() = weight * error.ByPose();
      for (int i = 0; i < std::ssize(parameters); ++i)
        linearized->by_image.col(kFirstIntrinsicSlot + i) = weight * error.by_intrinsics[i];
      ++linearized;
    }
  }

  void AddPriors(ReducedSystem& system) const {
    unknowns_.ForEachIntrinsic(bundle_, [&](std::size_t camera, const FreeIntrinsic& intrinsic,
                                            Eigen::Index image, int slot) {
      const double information = 1 / (intrinsic.sigma * intrinsic.sigma);
      const double value = bundle_.cameras[camera].camera.params[intrinsic.index];
      system.BlockAt(image, 0)(slot, slot) += information;
      system.right_side()[image * kBlockSize + slot] -= information * (value - intrinsic.prior);
    });
  }

  // Returns false if the steps lead to a camera that cannot be.
  bool MoveTrialCameras(const Eigen::VectorXd& steps) {
    for (Eigen::Index image = 0; image < std::ssize(bundle_.images); ++image) {
      CameraPose& pose = trial_.images[image].pose = bundle_.images[image].pose;
      pose.Move(steps.segment<3>(image * kBlockSize),
                steps.segment<3>(image * kBlockSize + kFirstTurnSlot));
    }
    if (rigs_) rigs_->PlaceFollowers(trial_.rigs, trial_.images);
    unknowns_.ForEachIntrinsic(bundle_, [&](std::size_t camera, const FreeIntrinsic& intrinsic,
                                            Eigen::Index image, int slot) {
      trial_.cameras[camera].camera.params[intrinsic.index] =
          bundle_.cameras[camera].camera.params[intrinsic.index] + steps[image * kBlockSize + slot];
    });
    return std::ranges::all_of(trial_.cameras, [](const BundleCamera& one) {
      return WhyCameraIsInvalid(one.camera).empty();
    });
  }

  // Calls `prepare(point)` just before it reads each point, which saves a pass over memory.
  template <class Prepare>
  double CostOfTrial(const Prepare& prepare) const {
    const std::vector<Lens> lenses = LensesOf(trial_.cameras);
    const double squared_scale = options_.loss_scale * options_.loss_scale;
    double cost =
        OpenMpParallelSum(trial_.positions.size(), options_.threads, [&](std::size_t point) {
          prepare(point);
          double sum = 0;
          for (const Measurement& measurement : bundle_.points.tracks[point]) {
            const BundleImage& image = trial_.images[measurement.image];
            const Eigen::Vector2d residual =
                measurement.weight * ResidualInPixels(lenses[image.camera], image.pose,
                                                      trial_.positions[point], measurement);
            sum += std::log1p(residual.squaredNorm() / squared_scale);
          }
          return squared_scale * sum;
        });
    unknowns_.ForEachIntrinsic(bundle_, [&](std::size_t camera, const FreeIntrinsic& intrinsic,
                                            Eigen::Index /*image*/, int /*slot*/) {
      const double value = trial_.cameras[camera].camera.params[intrinsic.index];
      cost += std::pow((value - intrinsic.prior) / intrinsic.sigma, 2);
    });
    return cost / 2;
  }

  Bundle& bundle_;
  const AdjustmentOptions& options_;
  MeasurementIndex index_;
  BundleUnknowns unknowns_;
  SchurComplement<2, kBlockSize> schur_;
  Estimate trial_;
  std::optional<RigSystem> rigs_;
};

}  // namespace

AdjustmentSummary AdjustBundle(Bundle& bundle, const AdjustmentOptions& options) {
  if (bundle.points.size() == 0) return {};
  std::size_t slots = 0;
  for (const BundleCamera& camera : bundle.cameras)
    slots = std::max(slots, kFirstIntrinsicSlot + camera.free_intrinsics.size());
  if (slots <= 8) return LevenbergMarquardt<8>(bundle, options).Run();
  if (slots <= 12) return LevenbergMarquardt<12>(bundle, options).Run();
  return LevenbergMarquardt<kMaxBlockSize>(bundle, options).Run();
}

}  // namespace tiepoint
