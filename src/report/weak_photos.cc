// Finds the photos that the model lacks or barely holds, and gives each one cause. The checks go
// from the pixels to the pairs and the model, and the first that applies wins. Feature counts and
// scales are judged against the rest of the collection. docs/report.md has a table of the rules.

#include "report/weak_photos.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/feature_types.h"
#include "base/median.h"
#include "base/text.h"

namespace tiepoint::report {
namespace {

// A photo has hardly any features, or few, if it has at most these shares of the median photo's.
constexpr double kHardlyAnyFeaturesShareOfMedian = 0.01;
constexpr double kFewFeaturesShareOfMedian = 0.3;
// The deep search gives even a blurred photo up to this share of the features of a sharp one.
constexpr double kMaxFeaturesShareOfBlurredPhoto = 0.8;

// A wide baseline leaves about 3% of a photo's features as inliers, and a pair needs 15. With fewer
// features than this, a photo may thus fail to match one that shows the same scene.
constexpr std::size_t kMinFeaturesToCallPhotoUnrelated = 500;

// A photo looks blank if its ReportImage::thumbnail_std_dev is below this.
constexpr double kMaxStdDevOfBlankPhoto = 5;

// A reason why a photo is weak, with what the user can do about it.
struct WeakPhotoCause {
  std::string_view name;
  std::string_view advice;
};

constexpr WeakPhotoCause kUnreadablePhotoCause{
    "unreadable", "Replace or convert the unreadable files, and run again."};
constexpr WeakPhotoCause kBlankPhotoCause{
    "blank", "Remove the blank photos, or brighten them if they are only dark."};
constexpr WeakPhotoCause kMaskedPhotoCause{
    "masked", "Check the masks: no features are found where a mask is black."};
constexpr WeakPhotoCause kBlurredPhotoCause{
    "blurred", "Take the blurred photos again, or remove them: they make the model less accurate."};
constexpr WeakPhotoCause kFewFeaturesCause{
    "few features",
    "Check whether the photos with few features are dark, blurred or of a plain surface."};
constexpr WeakPhotoCause kUnpairedPhotoCause{
    "not paired",
    "Run `tiepoint match` to pair the new photos. If you use a pair list, add them to it first."};
constexpr WeakPhotoCause kUnrelatedPhotoCause{
    "unrelated",
    "Remove the unrelated photos if they show something else. If they show this scene, add photos "
    "that overlap with both them and the rest."};
constexpr WeakPhotoCause kOverlayCause{"overlay", "Hide the logo or time stamp with --masks."};
constexpr WeakPhotoCause kLookAlikeCause{
    "look-alike", "Add photos that show the look-alike parts together with their surroundings."};
constexpr WeakPhotoCause kMirroredCause{"mirrored",
                                        "Flip the mirrored photos back, or remove them."};
constexpr WeakPhotoCause kExcludedPhotoCause{
    "excluded",
    "Remove the photos whose pairs are all in --exclude-pairs, or add photos that overlap with "
    "them."};
constexpr WeakPhotoCause kNoBaselineCause{
    "no baseline", "Move the camera between photos: rotating it on one spot gives no depth."};
constexpr WeakPhotoCause kThinOverlapCause{
    "thin overlap", "Add photos near those with thin overlap, or raise --max-features."};
constexpr WeakPhotoCause kDuplicatePhotoCause{"copy",
                                              "Remove the copies, and run again with --prune."};

// Returns a quantile of `value_of(image)` over the images for which that is positive.
template <class Value>
double QuantileAboveZero(const std::vector<ReportImage>& images, double share,
                         const Value& value_of) {
  std::vector<double> values;
  for (const ReportImage& image : images) {
    if (value_of(image) > 0) values.push_back(value_of(image));
  }
  return QuantileOrZero(std::move(values), share);
}

double MedianFeatureCountOf(const std::vector<ReportImage>& images) {
  return QuantileAboveZero(images, 0.5, [](auto& image) { return image.keypoints.size(); });
}

class WeakPhotoFinder {
 public:
  WeakPhotoFinder(const ReportContents& contents, ReconstructionVerdict& verdict)
      : contents_(contents),
        verdict_(verdict),
        median_feature_count_(MedianFeatureCountOf(contents.images)),
        finest_decile_scale_of_sharp_photo_(
            QuantileAboveZero(contents.images, 0.25,
                              [](auto& image) { return image.finest_decile_keypoint_scale; })) {}

  void Run() {
    for (const auto& [name, cause] : contents_.skipped)
      AddWeakPhoto(name, kUnreadablePhotoCause, cause);
    for (const ReportImage& image : contents_.images) {
      if (AddIfBlankBlurredOrFeatureless(image) || AddIfDuplicateFile(image)) continue;
      // It is too early to judge unfinished pairs, and if no pair is verified then no single photo
      // is at fault.
      if (HasUnfinishedPairs(image) || contents_.pairs_verified == 0) continue;
      if (image.verified_pair_count == 0) {
        AddPhotoWithoutVerifiedPair(image);
      } else {
        AddIfUnplacedOrOutsideFirmCore(image);
      }
    }
  }

 private:
  void AddWeakPhoto(const std::string& name, WeakPhotoCause cause, std::string detail) {
    verdict_.weak_photos.push_back({name, std::string(cause.name), std::move(detail)});
    verdict_.AddAdvice(cause.advice);
  }

  bool HasUnfinishedPairs(const ReportImage& image) const {
    return std::ranges::any_of(image.pairs,
                               [&](std::size_t i) { return contents_.pairs[i].IsUnfinished(); });
  }

  // Tells whether the image has at most that share of the median image's number of features.
  bool HasAtMostShareOfMedianFeatureCount(const ReportImage& image, double share) const {
    return image.keypoints.size() <= share * median_feature_count_;
  }

  static bool IsMasked(const ReportImage& image) {
    return image.record.origin && image.record.origin->masked;
  }

  std::string DescribeFeatureCount(const ReportImage& image) const {
    if (image.keypoints.empty()) return "it has no features";
    return fmt::format("it has {} features, and the median photo has {}",
                       fmt::group_digits(image.keypoints.size()),
                       fmt::group_digits(static_cast<std::size_t>(median_feature_count_)));
  }

  // Adds the photo if it is blank or blurred, or has hardly any features. Returns whether it did.
  bool AddIfBlankBlurredOrFeatureless(const ReportImage& image) {
    const std::string& name = image.record.name;
    if (!image.record.feature_count ||
        !HasAtMostShareOfMedianFeatureCount(image, kMaxFeaturesShareOfBlurredPhoto))
      return false;
    const double coarseness =
        image.finest_decile_keypoint_scale / finest_decile_scale_of_sharp_photo_;
    // Blur removes the fine features and leaves the coarse, while a plain scene has few of any
    // scale.
    const FeatureType type = image.record.feature_type.value_or(FeatureType::kSift);
    const bool is_coarse = coarseness > InfoOf(type).min_feature_scale_ratio_for_blur;
    const bool is_flat = image.thumbnail_std_dev ? image.thumbnail_std_dev < kMaxStdDevOfBlankPhoto
                                                 : !is_coarse && !IsMasked(image);
    if (HasAtMostShareOfMedianFeatureCount(image, kHardlyAnyFeaturesShareOfMedian) && is_flat) {
      AddWeakPhoto(name, kBlankPhotoCause, DescribeFeatureCount(image));
      return true;
    }
    if (is_coarse) {
      AddWeakPhoto(name, kBlurredPhotoCause,
                   fmt::format("its finest detail is {:.1f} times as coarse as a sharp photo's; {}",
                               coarseness, DescribeFeatureCount(image)));
      return true;
    }
    if (!HasAtMostShareOfMedianFeatureCount(image, kHardlyAnyFeaturesShareOfMedian)) return false;
    AddPhotoWithFewFeatures(image);
    return true;
  }

  void AddPhotoWithFewFeatures(const ReportImage& image) {
    AddWeakPhoto(image.record.name, IsMasked(image) ? kMaskedPhotoCause : kFewFeaturesCause,
                 DescribeFeatureCount(image));
  }

  // Adds the photo if its file equals that of an earlier one. Returns whether it did.
  bool AddIfDuplicateFile(const ReportImage& image) {
    const auto [first, is_new] =
        first_name_by_file_hash_.emplace(image.file_hash(), image.record.name);
    if (image.file_hash() == 0 || is_new) return false;
    AddWeakPhoto(image.record.name, kDuplicatePhotoCause,
                 fmt::format("it is the same file as {}", first->second));
    return true;
  }

  // Adds a photo that has no verified pair, with the most likely reason.
  void AddPhotoWithoutVerifiedPair(const ReportImage& image) {
    const std::string& name = image.record.name;
    std::set<std::optional<PairOutcome>> outcomes;
    for (const std::size_t i : image.pairs) outcomes.insert(contents_.pairs[i].record.outcome);
    if (outcomes.empty()) {
      AddWeakPhoto(name, kUnpairedPhotoCause, "it has not been paired with any other photo");
    } else if (outcomes.contains(PairOutcome::kLookAlike) &&
               !outcomes.contains(PairOutcome::kContradictsTheViewGraph)) {
      // The check for look-alikes leaves every photo a pair, unless it is mirrored.
      AddWeakPhoto(name, kMirroredCause, "its mirror image matches the other photos far better");
    } else if (outcomes.contains(PairOutcome::kContradictsTheViewGraph)) {
      AddWeakPhoto(name, kLookAlikeCause, "its only verified pairs contradict the other pairs");
    } else if (outcomes.contains(PairOutcome::kExcluded)) {
      AddWeakPhoto(name, kExcludedPhotoCause, "its only verified pairs are in --exclude-pairs");
    } else if (image.has_still_background) {
      AddWeakPhoto(name, kThinOverlapCause, "too few features on the turning object were matched");
    } else if (outcomes.contains(PairOutcome::kOverlay)) {
      AddWeakPhoto(name, kOverlayCause,
                   "its only matches are on an overlay, such as a logo or a time stamp");
    } else if (HasAtMostShareOfMedianFeatureCount(image, kFewFeaturesShareOfMedian)) {
      AddPhotoWithFewFeatures(image);
    } else if (image.keypoints.size() < kMinFeaturesToCallPhotoUnrelated) {
      AddWeakPhoto(name, kFewFeaturesCause,
                   fmt::format("it has only {} features, and no verified pair among {} tried",
                               image.keypoints.size(), CountWithNoun(image.pairs.size(), "pair")));
    } else {
      AddWeakPhoto(name, kUnrelatedPhotoCause,
                   fmt::format("it has {} features, but no verified pair among {} tried",
                               fmt::group_digits(image.keypoints.size()),
                               CountWithNoun(image.pairs.size(), "pair")));
    }
  }

  // Adds a photo that has a verified pair, if the model has no place for it or barely holds it.
  void AddIfUnplacedOrOutsideFirmCore(const ReportImage& image) {
    const std::string& name = image.record.name;
    if (image.unplaced_reason == UnplacedReason::kNoParallax) {
      AddWeakPhoto(name, kNoBaselineCause,
                   "it is not placed, because the photos that it matches were taken from almost "
                   "the same spot");
    } else if (image.unplaced_reason == UnplacedReason::kPoseUndetermined) {
      AddWeakPhoto(name, kThinOverlapCause, "it is not placed, because its matches fit many poses");
    } else if (image.unplaced_reason) {
      AddWeakPhoto(name, kThinOverlapCause,
                   "it is not placed, because too few matches agree on a pose");
    } else if (image.placement && !image.is_firmly_held) {
      AddWeakPhoto(name, kThinOverlapCause,
                   "it is placed, but only a few points or matches join it to the rest");
    }
  }

  const ReportContents& contents_;
  ReconstructionVerdict& verdict_;
  double median_feature_count_;
  // This is the ReportImage::finest_decile_keypoint_scale of a sharp photo, taken as the
  // collection's lower quartile.
  double finest_decile_scale_of_sharp_photo_;
  std::map<Hash, std::string> first_name_by_file_hash_;
};

}  // namespace

std::vector<std::size_t> FindPhotosThatMayBeBlank(const ReportContents& contents) {
  const double limit = kHardlyAnyFeaturesShareOfMedian * MedianFeatureCountOf(contents.images);
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < contents.images.size(); ++i) {
    if (contents.images[i].keypoints.size() <= limit) found.push_back(i);
  }
  return found;
}

void FindWeakPhotos(const ReportContents& contents, ReconstructionVerdict& verdict) {
  WeakPhotoFinder(contents, verdict).Run();
}

bool HasPhotosThatLackMatches(const ReportContents& contents,
                              const ReconstructionVerdict& verdict) {
  const auto is_unmatched = [](const auto& photo) {
    return photo.cause == kFewFeaturesCause.name || photo.cause == kUnrelatedPhotoCause.name;
  };
  const auto is_too_weakly_matched = [](const ReportImage& image) {
    return image.verified_pair_count > 0 && image.unplaced_reason &&
           image.unplaced_reason != UnplacedReason::kNoParallax;
  };
  return std::ranges::any_of(verdict.weak_photos, is_unmatched) ||
         std::ranges::any_of(contents.images, is_too_weakly_matched);
}

}  // namespace tiepoint::report
