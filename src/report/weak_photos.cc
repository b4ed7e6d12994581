#include "report/weak_photos.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/feature_types.h"
#include "report/quantile.h"

namespace tiepoint::report {
namespace {

// Shares of the median photo's features.
constexpr double kHardlyAny = 0.01;
constexpr double kFew = 0.6;

constexpr double kBlankContrast = 5;

struct Cause {
  std::string_view name;
  std::string_view advice;
};

constexpr Cause kUnreadable{"unreadable",
                            "Replace or convert the unreadable files, and run again."};
constexpr Cause kBlank{"blank", "Remove the blank photos, or brighten them if they are only dark."};
constexpr Cause kMasked{"masked", "Check the masks: black hides a part, and white keeps it."};
constexpr Cause kBlurred{"blurred",
                         "Take the blurred photos again, or remove them: they blur the model too."};
constexpr Cause kFewFeatures{
    "few features",
    "Check whether the photos with few features are dark, blurred or of a plain surface."};
constexpr Cause kUnpaired{
    "not paired", "Run `tiepoint match` to pair new photos; with a pair list, add them to it."};
constexpr Cause kUnrelated{
    "unrelated",
    "Remove the unrelated photos. If they do belong, add photos between them and the rest."};
constexpr Cause kOverlay{"overlay", "Hide the logo or time stamp with --masks."};
constexpr Cause kLookAlike{
    "look-alike", "Add photos that show the look-alike parts together with their surroundings."};
constexpr Cause kNoBaseline{"no baseline",
                            "Move the camera between photos; turning it is not enough."};
constexpr Cause kThin{kThinOverlap,
                      "Add photos beside those with thin overlap, or raise --max-features."};
constexpr Cause kCopy{"copy", "Remove the copies, and run again with --prune."};

template <class Value>
double QuantileAboveZero(const std::vector<Image>& images, double share, const Value& value_of) {
  std::vector<double> values;
  for (const Image& image : images) {
    if (value_of(image) > 0) values.push_back(value_of(image));
  }
  return Quantile(std::move(values), share);
}

class Examiner {
 public:
  Examiner(const Contents& contents, Verdict& verdict)
      : contents_(contents),
        verdict_(verdict),
        usual_features_(QuantileAboveZero(contents.images, 0.5,
                                          [](auto& image) { return image.keypoints.size(); })),
        sharp_scale_(QuantileAboveZero(contents.images, 0.25,
                                       [](auto& image) { return image.fine_scale; })) {}

  void Run() {
    for (const auto& [name, cause] : contents_.skipped) Blame(name, kUnreadable, cause);
    for (std::size_t i = 0; i < contents_.images.size(); ++i) {
      const Image& image = contents_.images[i];
      // Where nothing matches, the fault is no one photo's.
      if (FindPoorPixels(image) || FindCopy(image) || HasPairsDue(image) ||
          contents_.pairs_verified == 0)
        continue;
      image.neighbours == 0 ? ExplainIsolation(image) : FindPoorLinks(i);
    }
  }

 private:
  bool Blame(const std::string& name, Cause cause, std::string detail) {
    verdict_.weak.push_back({name, std::string(cause.name), std::move(detail)});
    Advise(cause.advice, verdict_);
    return true;
  }

  bool HasPairsDue(const Image& image) const {
    return std::ranges::any_of(image.pairs,
                               [&](std::size_t i) { return contents_.pairs[i].IsDue(); });
  }

  bool Has(const Image& image, double share) const {
    return image.keypoints.size() <= share * usual_features_;
  }

  static bool IsMasked(const Image& image) {
    return image.record.origin && image.record.origin->masked;
  }

  std::string Counts(const Image& image) const {
    if (image.keypoints.empty()) return "it has no features";
    return fmt::format("it has {} features where most have {}",
                       fmt::group_digits(image.keypoints.size()),
                       fmt::group_digits(static_cast<std::size_t>(usual_features_)));
  }

  bool FindPoorPixels(const Image& image) {
    const std::string& name = image.record.name;
    if (!image.record.feature_count || !Has(image, kFew)) return false;
    const double coarseness = image.fine_scale / sharp_scale_;
    // Blur takes the fine features, and leaves the coarse ones. A plain scene has few of any scale.
    const FeatureType type = image.record.feature_type.value_or(FeatureType::kSift);
    const bool is_coarse = coarseness > InfoOf(type).blurred_scale;
    const bool is_flat =
        image.contrast ? image.contrast < kBlankContrast : !is_coarse && !IsMasked(image);
    if (Has(image, kHardlyAny) && is_flat) return Blame(name, kBlank, Counts(image));
    if (is_coarse) {
      return Blame(
          name, kBlurred,
          fmt::format("its finest detail is {:.1f} times as coarse as a sharp photo's, and {}",
                      coarseness, Counts(image)));
    }
    return Has(image, kHardlyAny) && BlameFewFeatures(image);
  }

  bool BlameFewFeatures(const Image& image) {
    return Blame(image.record.name, IsMasked(image) ? kMasked : kFewFeatures, Counts(image));
  }

  bool FindCopy(const Image& image) {
    const auto [first, is_new] = by_content_.emplace(image.content(), image.record.name);
    return image.content() != 0 && !is_new &&
           Blame(image.record.name, kCopy, fmt::format("it is the same file as {}", first->second));
  }

  void ExplainIsolation(const Image& image) {
    const std::string& name = image.record.name;
    std::set<std::optional<PairOutcome>> outcomes;
    for (const std::size_t i : image.pairs) outcomes.insert(contents_.pairs[i].record.outcome);
    if (outcomes.empty()) {
      Blame(name, kUnpaired, "it has been tried with no other photo");
    } else if (outcomes.contains(PairOutcome::kContradictsTheViewGraph)) {
      Blame(name, kLookAlike, "its only matches contradict those of the other photos");
    } else if (outcomes.contains(PairOutcome::kOverlay)) {
      Blame(name, kOverlay, "it shares only something that stays put on screen");
    } else if (Has(image, kFew / 2)) {
      BlameFewFeatures(image);
    } else {
      Blame(name, kUnrelated,
            fmt::format("it has {} features, but shares no view with any photo tried ({})",
                        fmt::group_digits(image.keypoints.size()), image.pairs.size()));
    }
  }

  void FindPoorLinks(std::size_t place) {
    const Image& image = contents_.images[place];
    const Pair& best = contents_.pairs[image.pairs.front()];
    const std::string& other = contents_.images[best.Other(place)].record.name;
    const auto has_baseline = [&](std::size_t i) {
      return contents_.MayHaveBaseline(contents_.pairs[i]);
    };
    if (std::ranges::none_of(image.pairs, has_baseline)) {
      Blame(image.record.name, kNoBaseline, "all that it matches were taken from the same spot");
    } else if (best.inliers() < kJoiningInliers) {
      Blame(image.record.name, kThin,
            fmt::format("its best pair, with {}, has only {} inliers", other, best.inliers()));
    } else if (image.neighbours == 1 && contents_.images.size() > 2) {
      Blame(image.record.name, kThin, fmt::format("it matches {} alone", other));
    }
  }

  const Contents& contents_;
  Verdict& verdict_;
  double usual_features_;
  double sharp_scale_;
  std::map<Hash, std::string> by_content_;
};

}  // namespace

void FindWeakPhotos(const Contents& contents, Verdict& verdict) {
  Examiner(contents, verdict).Run();
}

void Advise(std::string_view advice, Verdict& verdict) {
  if (std::ranges::count(verdict.advice, advice) == 0) verdict.advice.emplace_back(advice);
}

}  // namespace tiepoint::report
