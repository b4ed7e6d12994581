#include "report/verdict.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "report/weak_photos.h"

namespace tiepoint::report {
namespace {

// COLMAP's mapper starts a model only from a pair with at least this many inliers.
constexpr int kMinInitialPairInliers = 100;
// The model may break up unless pairs of kMinRegistrationInliers or more connect this share of the
// largest piece.
constexpr double kMinWellConnectedShareOfLargestComponent = 0.8;
constexpr std::size_t kMaxComponentsListedInHeadline = 5;

// Appends to `pieces` the size of each connected component that has a pair with a baseline, and so
// can give a model. Returns a sentence of advice for each risk that a mapper will fail on them.
std::vector<std::string> FindComponentSizesAndRisks(const ReportContents& contents,
                                                    std::vector<std::size_t>& pieces) {
  std::vector<std::string> risks;
  for (const std::vector<std::size_t>& group : contents.ConnectedComponents()) {
    int best_inliers = 0;
    bool has_depth = false;
    for (const std::size_t image : group) {
      for (const std::size_t i : contents.images[image].pairs) {
        const ReportPair& pair = contents.pairs[i];
        if (!contents.MayHaveBaseline(pair)) continue;
        best_inliers = std::max(best_inliers, pair.inliers());
        has_depth |= pair.kind != PairKind::kPlanarOrPanoramic;
      }
    }
    if (best_inliers == 0) continue;
    pieces.push_back(group.size());
    if (best_inliers < kMinInitialPairInliers) {
      risks.push_back(
          fmt::format("A piece has no pair with the {} inliers that COLMAP wants for a "
                      "start: take photos that overlap more, or raise --max-features.",
                      kMinInitialPairInliers));
    }
    if (!has_depth) {
      risks.emplace_back(
          "COLMAP's pairs do not tell flat ground from a camera that only turned; "
          "`tiepoint verify --force` does.");
    }
  }
  const std::size_t well_connected =
      pieces.empty() ? 0 : contents.ConnectedComponents(kMinRegistrationInliers).front().size();
  if (well_connected > 0 &&
      well_connected + 1 < kMinWellConnectedShareOfLargestComponent * pieces.front()) {
    risks.push_back(
        fmt::format("Only {} photos hold together by pairs of {} inliers or more, so the "
                    "model may break up: add photos where the view graph is thin.",
                    well_connected, kMinRegistrationInliers));
  }
  return risks;
}

void SetHeadline(const char* outlook, std::string headline, ReconstructionVerdict& verdict) {
  verdict.outlook = outlook;
  verdict.headline = std::move(headline);
}

// Returns the headline's words for `count` photos out of `total`, such as "all 11" or "9 of its
// 11".
std::string DescribeCountOutOfTotal(std::size_t count, std::size_t total) {
  if (count < total)
    return fmt::format("{} of its {}", fmt::group_digits(count), fmt::group_digits(total));
  if (total == 2) return "both";
  return fmt::format("all {}", fmt::group_digits(total));
}

// Sets the headline for a collection of `image_count` images that should give one model. The
// outlook is good if that model holds more than half of them even without the thinly joined ones.
void SetHeadlineForOneComponent(std::size_t image_count, bool is_confident,
                                ReconstructionVerdict& verdict) {
  const std::size_t joined = verdict.component_sizes.front();
  const std::size_t thin =
      std::ranges::count(verdict.weak_photos, kThinOverlapCauseName, &WeakPhoto::cause);
  const bool is_good = is_confident && 2 * joined > image_count + 2 * thin;
  const std::string caveat = thin > 0 ? fmt::format(", though {} may drop out", thin) : "";
  SetHeadline(is_good ? "good" : "doubtful",
              fmt::format("This {} reconstruct in one piece, with {} photos{}.",
                          is_confident ? "should" : "may",
                          DescribeCountOutOfTotal(joined, image_count), caveat),
              verdict);
}

// Sets the headline and adds the advice for a collection that falls into separate models.
void SetHeadlineForSeveralComponents(bool tried_all_pairs, bool is_confident,
                                     ReconstructionVerdict& verdict) {
  AddAdvice("To join the pieces, add photos between them.", verdict);
  if (!tried_all_pairs)
    AddAdvice(
        "Not all pairs were tried: try --pairs retrieval with more --neighbours, or --pairs "
        "exhaustive.",
        verdict);
  const std::size_t count = verdict.component_sizes.size();
  const auto named =
      std::span(verdict.component_sizes).first(std::min(count, kMaxComponentsListedInHeadline));
  SetHeadline("doubtful",
              fmt::format("This {} reconstruct, but in {} separate pieces, {}of {} and {} photos.",
                          is_confident ? "should" : "may", count,
                          named.size() < count ? "the largest " : "",
                          fmt::join(named.first(named.size() - 1), ", "), named.back()),
              verdict);
}

// Fills in the verdict's pieces, outlook and headline. The weak photos must have been found.
void ChooseHeadline(const ReportContents& contents, ReconstructionVerdict& verdict) {
  const std::size_t image_count = contents.images.size();
  const std::vector<std::string> risks =
      FindComponentSizesAndRisks(contents, verdict.component_sizes);
  if (image_count < 2)
    return SetHeadline("bad", "This will not reconstruct: it takes two photos.", verdict);
  if (contents.outdated_images > 0) {
    AddAdvice("Run `tiepoint run` to bring the database up to date.", verdict);
    return SetHeadline(
        "doubtful",
        fmt::format("It is too early to say: {} photo(s) have changed since the last job.",
                    contents.outdated_images),
        verdict);
  }
  if (contents.pairs.empty() || std::ranges::any_of(contents.pairs, &ReportPair::IsUnfinished)) {
    AddAdvice("Run `tiepoint match` to finish the pairs that are due.", verdict);
    return SetHeadline("doubtful", "It is too early to say: matching has not finished.", verdict);
  }
  if (contents.pairs_verified == 0) {
    AddAdvice(
        "Take photos that overlap by more than half, or check --min-inliers, --max-features and "
        "the camera options.",
        verdict);
    return SetHeadline("bad", "This will not reconstruct: no two photos match.", verdict);
  }
  if (verdict.component_sizes.empty())
    return SetHeadline("bad", "This will not reconstruct: the camera turned, but did not move.",
                       verdict);
  for (const std::string& risk : risks) AddAdvice(risk, verdict);
  const bool is_confident = risks.empty();
  if (verdict.component_sizes.size() == 1)
    return SetHeadlineForOneComponent(image_count, is_confident, verdict);
  const bool tried_all_pairs = contents.pairs.size() == image_count * (image_count - 1) / 2;
  SetHeadlineForSeveralComponents(tried_all_pairs, is_confident, verdict);
}

}  // namespace

ReconstructionVerdict ForecastReconstruction(const ReportContents& contents) {
  ReconstructionVerdict verdict;
  FindWeakPhotos(contents, verdict);
  ChooseHeadline(contents, verdict);
  const auto guessed = std::ranges::count_if(contents.images, [&](const ReportImage& image) {
    return image.verified_pair_count > 0 &&
           !contents.cameras.at(image.record.camera).camera.focal_known;
  });
  if (guessed > 0) {
    AddAdvice(
        fmt::format("The focal length of {} of the photos is only a guess. If you know it, give "
                    "--camera-params.",
                    guessed),
        verdict);
  }
  return verdict;
}

}  // namespace tiepoint::report
