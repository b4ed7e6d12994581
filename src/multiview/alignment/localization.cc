// The matches through one placed image have a far higher share of inliers than all matches
// together, and those through a look-alike give a pose of their own. So each of the best images
// gets its own resection. Every such pose is then refined and scored on the matches through all
// images. If those are plentiful, a sample decides between the poses, and only the winner gets all.

#include "multiview/alignment/localization.h"

#include <algorithm>

#include "base/even_sample.h"
#include "base/openmp_for.h"
#include "multiview/alignment/linear_resection.h"

namespace tiepoint {
namespace {

constexpr std::size_t kImagesWithOwnResection = 6;
constexpr std::size_t kMatchesPerResection = 100;
// The matches that score poses are thinned only as far as leaves the best image this many.
constexpr std::size_t kMinScoringMatchesOfBestImage = 200;
// Intrinsics are estimated only if that makes the fit better by this factor.
constexpr double kMinGainOfEstimatedCamera = 1.15;
// Among few inliers, the three more unknowns of a crop would gain that much by chance.
constexpr double kMinGainOfCroppedCamera = 1.3;
constexpr int kMoreRefinementsOfCrop = 4;
// A rival pose shares less than half of its inliers with the best, and has this share of as many.
constexpr double kMinShareOfInliersOfRival = 0.8;

// Tells whether `other` is a rival of `best`, as the pose at a look-alike is.
bool IsRivalOnOtherMatches(const PoseHypothesis& best, const PoseHypothesis& other) {
  if (other.inliers.size() < kMinShareOfInliersOfRival * best.inliers.size()) return false;
  const Lens lens(best.camera.camera);
  const auto fits_best = [&](const PointMatch& match) {
    return std::isfinite(WeightedErrorOfMatch(lens, best.pose, match, 3 * kMaxReprojectionError));
  };
  return 2 * std::ranges::count_if(other.inliers, fits_best) < std::ssize(other.inliers);
}

class LocalizationProblem {
 public:
  LocalizationProblem(std::span<const std::vector<PointMatch>> matches_by_image, int threads)
      : threads_(threads) {
    std::vector<std::span<const PointMatch>> ranked(matches_by_image.begin(),
                                                    matches_by_image.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::span<const PointMatch>::size);
    for (const std::span<const PointMatch> matches : ranked) {
      all_.insert(all_.end(), matches.begin(), matches.end());
      const std::span<const PointMatch> best =
          matches.first(std::min(matches.size(), kMatchesPerResection));
      if (samples_.size() < kImagesWithOwnResection)
        samples_.emplace_back(best.begin(), best.end());
    }
    const auto ends = [](const PointMatch& match) {
      return std::pair(match.measurement.feature, match.point);
    };
    std::ranges::stable_sort(all_, {}, ends);
    all_.erase(std::ranges::unique(all_, {}, ends).begin(), all_.end());
    // An image that overlaps several others a little has enough matches only with all of them.
    const std::vector<PointMatch> mixed = EvenSample(all_, 2 * kMatchesPerResection);
    samples_.emplace_back(mixed.begin(), mixed.end());
    // Whole keypoints are left out, so that rival poses lose the same share of their inliers.
    const std::size_t stride =
        ranked.empty() ? 1 : std::max(ranked[0].size() / kMinScoringMatchesOfBestImage, 1UL);
    std::ranges::copy_if(all_, std::back_inserter(scoring_), [&](const PointMatch& match) {
      return match.measurement.feature % stride == 0;
    });
  }

  // Returns a hypothesis for each sample, with the most inliers first. `resect` takes a sample.
  template <class ResectSample>
  std::vector<PoseHypothesis> Solve(const ResectSample& resect, bool frees_intrinsics) const {
    std::vector<PoseHypothesis> found(samples_.size());
    OpenMpParallelFor(found.size(), threads_, [&](std::size_t i) {
      if (const std::optional<Resection> start = resect(samples_[i]))
        found[i] = Refined(start->pose, start->camera, frees_intrinsics);
    });
    SortByInliers(found);
    return found;
  }

  PoseHypothesis Refined(const CameraPose& pose, const Camera& camera,
                         bool frees_intrinsics) const {
    PoseHypothesis start{.pose = pose, .camera = {camera}};
    if (frees_intrinsics) start.camera.free_intrinsics = FreeIntrinsicsOf(camera);
    return Refined(std::move(start));
  }

  // Refines the hypotheses side by side, and returns them with the most inliers first.
  std::vector<PoseHypothesis> RefinedEach(std::vector<PoseHypothesis> starts) const {
    OpenMpParallelFor(starts.size(), threads_,
                      [&](std::size_t i) { starts[i] = Refined(std::move(starts[i])); });
    SortByInliers(starts);
    return starts;
  }

  PoseHypothesis Refined(PoseHypothesis start) const {
    return RefinedOnMatches(std::move(start), scoring_);
  }

  PoseHypothesis RefinedOnAllMatches(PoseHypothesis best) const {
    return scoring_.size() < all_.size() ? RefinedOnMatches(std::move(best), all_) : best;
  }

 private:
  int threads_;
  std::vector<PointMatch> all_;
  std::vector<PointMatch> scoring_;
  std::vector<std::vector<PointInImage>> samples_;
};

bool HasEnoughInliers(const std::vector<PoseHypothesis>& found) {
  return !found.empty() && found[0].inliers.size() >= kMinLocalizationInliers;
}

bool FitsBetterBy(double gain, const PoseHypothesis& estimated, const PoseHypothesis& held) {
  return estimated.inliers.size() > gain * held.inliers.size() ||
         (gain * estimated.inliers.size() > held.inliers.size() &&
          gain * estimated.median_error < held.median_error);
}

// Returns the hypothesis with its distortion free, and its focal length held.
PoseHypothesis WithDistortionFree(const PoseHypothesis& hypothesis) {
  const Camera& camera = hypothesis.camera.camera;
  std::vector<FreeIntrinsic> free = FreeIntrinsicsOf(camera);
  free.erase(free.begin(), free.begin() + InfoOf(camera.model).FocalCount());
  return {.pose = hypothesis.pose, .camera = {camera, std::move(free)}};
}

// Returns the hypothesis with a camera that also fits a cropped or stretched photo, whose principal
// point may be anywhere and whose pixels need not be square.
PoseHypothesis WithAllIntrinsicsFree(const PoseHypothesis& hypothesis) {
  Camera camera = hypothesis.camera.camera;
  if (const CameraModelInfo& info = InfoOf(camera.model); info.FocalCount() == 1) {
    camera.model = IsFisheye(camera.model) ? CameraModel::kOpenCvFisheye : CameraModel::kOpenCv;
    if (info.projection == Projection::kDivision) camera.model = CameraModel::kDivision;
    camera.params.insert(camera.params.begin(), camera.params[0]);
    camera.params.resize(InfoOf(camera.model).ParameterCount());
  }
  camera.focal_known = false;
  // These are the two focal lengths, and the first term of distortion.
  std::vector<FreeIntrinsic> free = FreeIntrinsicsOf(camera);
  free.resize(std::min<std::size_t>(free.size(), 3));
  const double long_side = std::max(camera.width, camera.height);
  for (const int index : {2, 3}) free.push_back({index, camera.params[index], long_side});
  return {.pose = hypothesis.pose, .camera = {std::move(camera), std::move(free)}};
}

// Returns the best fit with all intrinsics free, if the photo plainly needs that. With the centred
// camera it would have hundreds of inliers, and yet a pose that is metres off.
std::optional<PoseHypothesis> RefitAsCropIfNeeded(const LocalizationProblem& problem,
                                                  const PoseHypothesis& centred) {
  // The centred pose may be too far off for refinement to leave it, so there is a linear start too.
  std::vector<PoseHypothesis> starts{WithAllIntrinsicsFree(centred)};
  const Camera& camera = centred.camera.camera;
  const std::vector<PointInImage> inliers(centred.inliers.begin(), centred.inliers.end());
  if (const std::optional<Resection> linear = ResectLinearly(camera.width, camera.height, inliers))
    starts.push_back(WithAllIntrinsicsFree({.pose = linear->pose, .camera = {linear->camera}}));
  PoseHypothesis crop = problem.RefinedEach(std::move(starts)).front();
  if (!FitsBetterBy(kMinGainOfCroppedCamera, crop, centred)) return std::nullopt;
  for (int round = 0; round < kMoreRefinementsOfCrop && !crop.inliers.empty(); ++round)
    crop = problem.Refined(std::move(crop));
  return crop;
}

// Estimates the intrinsics too, from EXIF's focal length or else from a sweep of all.
std::vector<PoseHypothesis> SolveWithPrior(const LocalizationProblem& problem, Camera prior) {
  using Sample = std::span<const PointInImage>;
  std::vector<PoseHypothesis> found;
  if (prior.focal_known) {
    found = problem.Solve([&](Sample sample) { return Resect(prior, sample); },
                          /*frees_intrinsics=*/true);
  }
  if (HasEnoughInliers(found)) return found;
  prior.focal_known = false;
  return problem.Solve([&](Sample sample) { return ResectWithUnknownFocalLength(prior, sample); },
                       /*frees_intrinsics=*/true);
}

}  // namespace

ImageLocalization LocalizeImage(const CameraCandidates& cameras,
                                std::span<const std::vector<PointMatch>> matches_by_image,
                                int threads) {
  const LocalizationProblem problem(matches_by_image, threads);
  std::vector<PoseHypothesis> found;
  if (const std::optional<Camera>& camera = cameras.calibrated) {
    found =
        problem.Solve([&](std::span<const PointInImage> sample) { return Resect(*camera, sample); },
                      /*frees_intrinsics=*/false);
  }
  if (cameras.prior && !HasEnoughInliers(found)) {
    found = SolveWithPrior(problem, *cameras.prior);
  } else if (cameras.prior && IsSpherical(found[0].camera.camera.model)) {
    // An ordinary photo may have a spherical one's shape, and a part of it then fits the sphere.
    std::vector<PoseHypothesis> ordinary = SolveWithPrior(problem, *cameras.prior);
    if (FitsBetterBy(kMinGainOfEstimatedCamera, ordinary[0], found[0])) found = std::move(ordinary);
  } else if (cameras.prior) {
    Camera doubted = found[0].camera.camera;
    doubted.focal_known = false;
    PoseHypothesis estimated = problem.Refined(found[0].pose, doubted, /*frees_intrinsics=*/true);
    // Over flat ground, a free distortion absorbs the model's slight doming, and the focal length
    // then drifts with the height. So where EXIF names the model's camera, the focal length itself
    // must bring the gain.
    const auto beats = [&](const PoseHypothesis& held) {
      return FitsBetterBy(kMinGainOfEstimatedCamera, estimated, held);
    };
    if (beats(found[0]) &&
        (!cameras.prior->focal_known || beats(problem.Refined(WithDistortionFree(found[0]))))) {
      std::vector<PoseHypothesis> afresh = SolveWithPrior(problem, *cameras.prior);
      found[0] = std::move(estimated);
      if (FitsBetterBy(kMinGainOfEstimatedCamera, afresh[0], found[0])) found = std::move(afresh);
    }
  }
  if (!HasEnoughInliers(found)) return {LocalizationOutcome::kTooFewInliers};
  PoseHypothesis& best = found[0];
  if (std::ranges::any_of(std::span(found).subspan(1), [&](const PoseHypothesis& other) {
        return IsRivalOnOtherMatches(best, other);
      }))
    return {LocalizationOutcome::kAmbiguous};
  const bool may_be_crop = cameras.prior && !IsSpherical(best.camera.camera.model);
  if (std::optional<PoseHypothesis> crop =
          may_be_crop ? RefitAsCropIfNeeded(problem, best) : std::nullopt)
    best = std::move(*crop);
  best = problem.RefinedOnAllMatches(std::move(best));
  if (best.inliers.size() < kMinLocalizationInliers || !IsPoseDetermined(best))
    return {LocalizationOutcome::kPoseUndetermined};
  best.camera.camera.focal_known = true;
  return {LocalizationOutcome::kLocalized, best.pose, best.camera.camera,
          !best.camera.free_intrinsics.empty(), std::move(best.inliers)};
}

}  // namespace tiepoint
