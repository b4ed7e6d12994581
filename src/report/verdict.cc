#include "report/verdict.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace tiepoint::report {
namespace {

// What COLMAP's mapper asks of a first pair, and of each further image.
constexpr int kStartingInliers = 100;
constexpr int kJoiningInliers = 30;

constexpr double kBlankShare = 0.01;  // Of the median photo's features.
constexpr double kBlankContrast = 5;
// Blur takes the fine features, and leaves the coarse ones. A plain scene has few of any scale.
constexpr double kBlurredScale = 1.6;
constexpr double kBlurredShare = 0.6;
constexpr std::size_t kMostPiecesNamed = 5;

struct Cause {
  std::string_view name;
  std::string_view advice;
};

constexpr Cause kUnreadable{"unreadable",
                            "Replace or convert the unreadable files, and run again."};
constexpr Cause kBlank{"blank", "Remove the blank photos, and run again with --prune."};
constexpr Cause kMasked{"masked", "Check the masks: black hides a part, and white keeps it."};
constexpr Cause kBlurred{"blurred",
                         "Take the blurred photos again, or remove them: they blur the model too."};
constexpr Cause kUnpaired{"not paired",
                          "Give the photos that are in no pair a rule, such as --pairs auto."};
constexpr Cause kUnrelated{
    "unrelated",
    "Remove the unrelated photos. If they do belong, add photos between them and the rest."};
constexpr Cause kOverlay{"overlay", "Hide the logo or time stamp with --masks."};
constexpr Cause kLookAlike{
    "look-alike", "Add photos that show the look-alike parts together with their surroundings."};
constexpr Cause kNoBaseline{"no baseline",
                            "Move the camera between photos; turning it is not enough."};
constexpr Cause kThin{"thin overlap",
                      "Add photos beside those with thin overlap, or raise --max-features."};
constexpr Cause kCopy{"copy", "Remove the copies, and run again with --prune."};

template <class Value>
double Median(const std::vector<Image>& images, const Value& value_of) {
  std::vector<double> values;
  for (const Image& image : images) {
    if (value_of(image) > 0) values.push_back(value_of(image));
  }
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

class Judgement {
 public:
  explicit Judgement(const Contents& contents)
      : contents_(contents),
        usual_features_(
            Median(contents.images, [](auto& image) { return image.keypoints.size(); })),
        usual_scale_(Median(contents.images, [](auto& image) { return image.fine_scale; })),
        pending_(std::ranges::count_if(contents.pairs,
                                       [](auto& pair) { return !pair.record.inlier_count; })) {
    for (const std::vector<std::size_t>& group : contents.Groups()) {
      if (group.size() > 1) verdict_.pieces.push_back(group.size());
    }
    for (const auto& [name, cause] : contents.skipped) Blame(name, kUnreadable, cause);
    for (std::size_t i = 0; i < contents.images.size(); ++i) {
      const Image& image = contents.images[i];
      if (FindPoorPixels(image) || FindCopy(image) || IsUnfinished()) continue;
      image.neighbours == 0 ? ExplainIsolation(image) : FindPoorLinks(i);
    }
    Conclude();
    AdviseOnCameras();
  }

  Verdict Take() { return std::move(verdict_); }

 private:
  bool IsUnfinished() const {
    return contents_.images.size() > 1 && std::ssize(contents_.pairs) == pending_;
  }

  void Advise(std::string_view advice) {
    if (std::ranges::count(verdict_.advice, advice) == 0) verdict_.advice.emplace_back(advice);
  }

  bool Blame(const std::string& name, Cause cause, std::string detail) {
    verdict_.weak.push_back({name, std::string(cause.name), std::move(detail)});
    Advise(cause.advice);
    return true;
  }

  bool FindPoorPixels(const Image& image) {
    const std::string& name = image.record.name;
    const std::size_t count = image.keypoints.size();
    if (!image.record.feature_count) return false;
    const bool hardly_any = count <= kBlankShare * usual_features_;
    const std::string counts =
        count == 0 ? "it has no features"
                   : fmt::format("it has {} features where most have {}", fmt::group_digits(count),
                                 fmt::group_digits(static_cast<std::size_t>(usual_features_)));
    if (hardly_any && image.record.origin && image.record.origin->masked)
      return Blame(name, kMasked, counts + ", and has a mask");
    const bool coarse = image.fine_scale > kBlurredScale * usual_scale_;
    if (hardly_any && (image.contrast ? image.contrast < kBlankContrast : !coarse))
      return Blame(name, kBlank, counts);
    if (count == 0) return Blame(name, kBlurred, counts + ", although it is not blank");
    if (!coarse || count > kBlurredShare * usual_features_) return false;
    return Blame(name, kBlurred,
                 fmt::format("its finest detail is {:.1f} times as coarse as usual, and {}",
                             image.fine_scale / usual_scale_, counts));
  }

  bool FindCopy(const Image& image) {
    const Hash content = image.record.origin ? image.record.origin->content_hash : 0;
    const auto [first, is_new] = by_content_.emplace(content, image.record.name);
    return content != 0 && !is_new &&
           Blame(image.record.name, kCopy, fmt::format("it is the same file as {}", first->second));
  }

  void ExplainIsolation(const Image& image) {
    const std::string& name = image.record.name;
    std::multiset<std::optional<PairOutcome>> outcomes;
    for (const std::size_t i : image.pairs) {
      if (!contents_.pairs[i].record.inlier_count) return;  // That pair may yet link it.
      outcomes.insert(contents_.pairs[i].record.outcome);
    }
    if (outcomes.empty()) {
      if (contents_.images.size() > 1) Blame(name, kUnpaired, "it was tried with no other photo");
    } else if (outcomes.contains(PairOutcome::kContradictsViewGraph)) {
      Blame(name, kLookAlike, "its only matches contradict those of the other photos");
    } else if (outcomes.contains(PairOutcome::kOverlay)) {
      Blame(name, kOverlay, "it shares only something that stays put on screen");
    } else {
      Blame(name, kUnrelated,
            fmt::format("it has {} features, but shares no view with any photo tried ({})",
                        fmt::group_digits(image.keypoints.size()), outcomes.size()));
    }
  }

  void FindPoorLinks(std::size_t place) {
    const Image& image = contents_.images[place];
    const Pair& best = contents_.pairs[image.pairs.front()];
    const std::string& other = contents_.images[best.Other(place)].record.name;
    const auto is_turn = [&](std::size_t i) {
      return contents_.pairs[i].kind == PairClass::kPanoramic;
    };
    if (std::ranges::all_of(std::span(image.pairs).first(image.neighbours), is_turn)) {
      Blame(image.record.name, kNoBaseline, "all that it matches were taken from the same spot");
    } else if (best.inliers() < kJoiningInliers) {
      Blame(image.record.name, kThin,
            fmt::format("its best pair, with {}, has only {} inliers", other, best.inliers()));
    } else if (image.neighbours == 1 && contents_.images.size() > 2) {
      Blame(image.record.name, kThin, fmt::format("it matches {} alone", other));
    }
  }

  void Conclude() {
    const auto say = [&](const char* outlook, std::string headline) {
      verdict_.outlook = outlook;
      verdict_.headline = std::move(headline);
    };
    int best_start = 0;
    for (const Pair& pair : contents_.pairs) {
      if (pair.kind != PairClass::kPanoramic) best_start = std::max(best_start, pair.inliers());
    }
    const std::vector<std::size_t>& pieces = verdict_.pieces;
    if (pending_ > 0 || IsUnfinished())
      Advise("Run `tiepoint match` to finish the pairs that are due.");
    if (contents_.images.size() < 2)
      return say("bad", "This will not reconstruct: it takes two photos.");
    if (IsUnfinished())
      return say("doubtful", "It is too early to say: no pair has been matched yet.");
    if (pieces.empty()) return say("bad", "This will not reconstruct: no two photos match.");
    if (best_start == 0) return say("bad", "This will not reconstruct: the camera only turned.");
    const bool is_firm = FindWeakPoints(best_start);
    const std::string_view verb = is_firm ? "should" : "may";
    const std::size_t all = contents_.images.size();
    if (pieces.size() == 1) {
      const std::size_t thin = std::ranges::count(verdict_.weak, kThin.name, &WeakPhoto::cause);
      return say(
          is_firm && 2 * pieces[0] > all + thin ? "good" : "doubtful",
          fmt::format(
              "This {} reconstruct in one piece, with {} {} photos{}.", verb,
              pieces[0] == all ? "all" : fmt::format("{} of its", fmt::group_digits(pieces[0])),
              fmt::group_digits(all),
              thin > 0 ? fmt::format(", though {} may drop out", thin) : ""));
    }
    Advise("To join the pieces, add photos between them.");
    if (contents_.pairs.size() < all * (all - 1) / 2)
      Advise(
          "Not all pairs were tried: try --pairs retrieval with more --neighbours, or --pairs "
          "exhaustive.");
    const auto named = std::span(pieces).first(std::min(pieces.size(), kMostPiecesNamed));
    say("doubtful",
        fmt::format("This {} reconstruct, but in {} separate pieces, {}of {} and {} photos.", verb,
                    pieces.size(), named.size() < pieces.size() ? "the largest " : "",
                    fmt::join(named.first(named.size() - 1), ", "), named.back()));
  }

  // Returns whether there are none.
  bool FindWeakPoints(int best_start) {
    const std::size_t advice_before = verdict_.advice.size();
    if (best_start < kStartingInliers) {
      Advise(
          fmt::format("The best pair has {} inliers, and COLMAP wants {} to start: take photos "
                      "that overlap more, or raise --max-features.",
                      best_start, kStartingInliers));
    }
    const std::size_t firm = contents_.Groups(kJoiningInliers).front().size();
    if (firm + 1 < 0.8 * verdict_.pieces.front()) {
      Advise(
          fmt::format("Only {} photos hold together by pairs of {} inliers or more, so the model "
                      "may break up: add photos where the view graph is thin.",
                      firm, kJoiningInliers));
    }
    return verdict_.advice.size() == advice_before && pending_ == 0;
  }

  void AdviseOnCameras() {
    const auto guessed = std::ranges::count_if(contents_.images, [&](const Image& image) {
      return image.neighbours > 0 && !contents_.cameras.at(image.record.camera).camera.focal_known;
    });
    if (guessed == 0) return;
    Advise(
        fmt::format("The focal length of {} of the photos is only a guess. If you know it, give "
                    "--camera-params.",
                    guessed));
  }

  const Contents& contents_;
  double usual_features_;
  double usual_scale_;
  std::ptrdiff_t pending_;
  std::map<Hash, std::string> by_content_;
  Verdict verdict_;
};

}  // namespace

Verdict Judge(const Contents& contents) { return Judgement(contents).Take(); }

}  // namespace tiepoint::report
