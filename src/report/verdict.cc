#include "report/verdict.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "report/weak_photos.h"

namespace tiepoint::report {
namespace {

constexpr int kStartingInliers = 100;  // What COLMAP's mapper asks of a first pair.
constexpr double kFirmShare = 0.8;
constexpr std::size_t kMostPiecesNamed = 5;

// Counts the groups that can give a model, and returns the doubts about them.
std::vector<std::string> FindPieces(const Contents& contents, std::vector<std::size_t>& pieces) {
  std::vector<std::string> doubts;
  for (const std::vector<std::size_t>& group : contents.Groups()) {
    int start = 0;
    bool has_depth = false;
    for (const std::size_t image : group) {
      for (const std::size_t i : contents.images[image].pairs) {
        const Pair& pair = contents.pairs[i];
        if (!contents.MayHaveBaseline(pair)) continue;
        start = std::max(start, pair.inliers());
        has_depth |= pair.kind != PairKind::kPlanarOrPanoramic;
      }
    }
    if (start == 0) continue;
    pieces.push_back(group.size());
    if (start < kStartingInliers) {
      doubts.push_back(
          fmt::format("A piece has no pair with the {} inliers that COLMAP wants for a "
                      "start: take photos that overlap more, or raise --max-features.",
                      kStartingInliers));
    }
    if (!has_depth) {
      doubts.emplace_back(
          "COLMAP's pairs do not tell flat ground from a camera that only turned; "
          "`tiepoint verify --force` does.");
    }
  }
  const std::size_t firm = pieces.empty() ? 0 : contents.Groups(kJoiningInliers).front().size();
  if (firm > 0 && firm + 1 < kFirmShare * pieces.front()) {
    doubts.push_back(
        fmt::format("Only {} photos hold together by pairs of {} inliers or more, so the "
                    "model may break up: add photos where the view graph is thin.",
                    firm, kJoiningInliers));
  }
  return doubts;
}

void Say(const char* outlook, std::string headline, Verdict& verdict) {
  verdict.outlook = outlook;
  verdict.headline = std::move(headline);
}

void SayOnePiece(std::size_t all, bool is_firm, Verdict& verdict) {
  const std::size_t joined = verdict.pieces.front();
  const std::size_t thin = std::ranges::count(verdict.weak, kThinOverlap, &WeakPhoto::cause);
  const std::string photos =
      joined < all ? fmt::format("{} of its {}", fmt::group_digits(joined), fmt::group_digits(all))
      : all == 2   ? "both"
                   : fmt::format("all {}", fmt::group_digits(all));
  Say(is_firm && 2 * joined > all + 2 * thin ? "good" : "doubtful",
      fmt::format("This {} reconstruct in one piece, with {} photos{}.", is_firm ? "should" : "may",
                  photos, thin > 0 ? fmt::format(", though {} may drop out", thin) : ""),
      verdict);
}

void SayPieces(bool tried_all, bool is_firm, Verdict& verdict) {
  Advise("To join the pieces, add photos between them.", verdict);
  if (!tried_all)
    Advise(
        "Not all pairs were tried: try --pairs retrieval with more --neighbours, or --pairs "
        "exhaustive.",
        verdict);
  const std::size_t count = verdict.pieces.size();
  const auto named = std::span(verdict.pieces).first(std::min(count, kMostPiecesNamed));
  Say("doubtful",
      fmt::format("This {} reconstruct, but in {} separate pieces, {}of {} and {} photos.",
                  is_firm ? "should" : "may", count, named.size() < count ? "the largest " : "",
                  fmt::join(named.first(named.size() - 1), ", "), named.back()),
      verdict);
}

void Conclude(const Contents& contents, Verdict& verdict) {
  const std::size_t all = contents.images.size();
  const std::vector<std::string> doubts = FindPieces(contents, verdict.pieces);
  if (all < 2) return Say("bad", "This will not reconstruct: it takes two photos.", verdict);
  if (contents.outdated_images > 0) {
    Advise("Run `tiepoint run` to bring the database up to date.", verdict);
    return Say("doubtful",
               fmt::format("It is too early to say: {} photo(s) have changed since the last job.",
                           contents.outdated_images),
               verdict);
  }
  if (contents.pairs.empty() || std::ranges::any_of(contents.pairs, &Pair::IsDue)) {
    Advise("Run `tiepoint match` to finish the pairs that are due.", verdict);
    return Say("doubtful", "It is too early to say: matching has not finished.", verdict);
  }
  if (contents.pairs_verified == 0) {
    Advise(
        "Take photos that overlap by more than half, or check --min-inliers, --max-features and "
        "the camera options.",
        verdict);
    return Say("bad", "This will not reconstruct: no two photos match.", verdict);
  }
  if (verdict.pieces.empty())
    return Say("bad", "This will not reconstruct: the camera turned, but did not move.", verdict);
  for (const std::string& doubt : doubts) Advise(doubt, verdict);
  if (verdict.pieces.size() == 1) return SayOnePiece(all, doubts.empty(), verdict);
  SayPieces(contents.pairs.size() == all * (all - 1) / 2, doubts.empty(), verdict);
}

}  // namespace

Verdict Judge(const Contents& contents) {
  Verdict verdict;
  FindWeakPhotos(contents, verdict);
  Conclude(contents, verdict);
  const auto guessed = std::ranges::count_if(contents.images, [&](const Image& image) {
    return image.neighbours > 0 && !contents.cameras.at(image.record.camera).camera.focal_known;
  });
  if (guessed > 0) {
    Advise(fmt::format("The focal length of {} of the photos is only a guess. If you know it, give "
                       "--camera-params.",
                       guessed),
           verdict);
  }
  return verdict;
}

}  // namespace tiepoint::report
