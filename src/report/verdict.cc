#include "report/verdict.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "report/colmap_start.h"
#include "report/conflicts.h"
#include "report/doubts.h"
#include "report/weak_photos.h"

namespace tiepoint::report {
namespace {

constexpr std::size_t kMaxPiecesListedInHeadline = 5;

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

// Returns the headline's words for two or more pieces, such as "2 separate pieces, of 6 and 3".
std::string DescribePieces(std::span<const std::size_t> sizes) {
  const auto named = sizes.first(std::min(sizes.size(), kMaxPiecesListedInHeadline));
  return fmt::format("{} separate pieces, {}of {} and {}", sizes.size(),
                     named.size() < sizes.size() ? "the largest " : "",
                     fmt::join(named.first(named.size() - 1), ", "), named.back());
}

void AddModelFigures(const ReportContents& contents, ReconstructionVerdict& verdict) {
  if (!contents.is_aligned) return;
  ModelFigures& figures = verdict.model.emplace();
  double error_sum_px = 0;
  for (const ReportPiece& piece : contents.pieces) {
    verdict.piece_sizes.push_back(piece.images.size());
    figures.placed += piece.images.size();
    figures.points += piece.points.size();
    error_sum_px += piece.mean_error_px * piece.points.size();
  }
  if (figures.points > 0) figures.mean_error_px = error_sum_px / figures.points;
}

void AddAdviceOnConflicts(const ReportContents& contents, ReconstructionVerdict& verdict) {
  // A look-alike whose photo has no pair left is mirrored, and keeping it would spoil the model.
  const auto is_of_mirrored_photo = [&](const ConflictingPair& conflict) {
    const ReportPair& pair = contents.pairs[conflict.pair];
    return conflict.is_resolved && (contents.images[pair.first].verified_pair_count == 0 ||
                                    contents.images[pair.second].verified_pair_count == 0);
  };
  if (std::ranges::all_of(verdict.conflicts, is_of_mirrored_photo)) return;
  if (verdict.conflicts.front().is_resolved) {
    return verdict.AddAdvice(
        "If the photos of a rejected look-alike pair do show the same thing, list the pair in a "
        "file and run again with --keep-pairs FILE.");
  }
  verdict.AddAdvice(
      "Look at each pair in conflict, and run again: with --exclude-pairs FILE for the pairs that "
      "show different things, and with --keep-pairs FILE for those that show the same thing.");
  if (std::ranges::count(verdict.conflicts, "contradicted", &ConflictingPair::cause) > 0) {
    verdict.AddAdvice(
        "If a contradicted pair does show the same thing, the model is folded: it has two "
        "look-alike parts of the scene in one place. Exclude the pairs that join those parts.");
  }
}

void AddAdviceOnPieces(const ReportContents& contents, ReconstructionVerdict& verdict) {
  verdict.AddAdvice("To join the pieces, add photos that overlap with two of them.");
  const std::size_t count = contents.images.size();
  if (contents.pairs.size() == count * (count - 1) / 2) return;
  verdict.AddAdvice(
      "Only some pairs of photos were matched. To match more, give --pairs retrieval with more "
      "--neighbours, or --pairs exhaustive.");
}

// Sets the outlook and the headline for contents that have at least one piece.
void JudgeModel(const ReportContents& contents, ReconstructionVerdict& verdict) {
  const std::vector<Doubt> doubts = FindDoubts(contents, verdict);
  if (contents.pieces.size() > 1) {
    AddAdviceOnPieces(contents, verdict);
    SetHeadline(
        "doubtful",
        fmt::format("This reconstructs, but in {} photos.", DescribePieces(verdict.piece_sizes)),
        verdict);
  } else {
    SetHeadline(doubts.empty() ? "good" : "doubtful",
                fmt::format("This reconstructs in one piece, with {} photos{}.",
                            DescribeCountOutOfTotal(verdict.piece_sizes[0], contents.images.size()),
                            doubts.empty() ? "" : ", but " + doubts.front().clause),
                verdict);
  }
  // The headline of one piece has named the first doubt.
  for (const Doubt& doubt : doubts | std::views::drop(contents.pieces.size() == 1 ? 1 : 0))
    verdict.notes.push_back(fmt::format("Also, {}.", doubt.clause));
  for (const Doubt& doubt : doubts) {
    if (!doubt.advice.empty()) verdict.AddAdvice(doubt.advice);
  }
  const std::optional<std::string> advice = AdviceIfColmapCannotStart(contents);
  verdict.colmap_starts = !advice;
  if (advice) verdict.AddAdvice(*advice);
}

// Sets the outlook and the headline for contents that have no piece.
void ExplainMissingModel(const ReportContents& contents, ReconstructionVerdict& verdict) {
  if (contents.images.size() < 2)
    return SetHeadline("bad", "This does not reconstruct: at least two photos are needed.",
                       verdict);
  if (contents.outdated_images > 0) {
    verdict.AddAdvice("Run `tiepoint run` to bring the database up to date.");
    return SetHeadline("doubtful",
                       fmt::format("It is too early to say: the database is out of date for {}.",
                                   CountWithNoun(contents.outdated_images, "photo")),
                       verdict);
  }
  if (!contents.HasFinishedMatching()) {
    verdict.AddAdvice("Run `tiepoint match` to match the remaining pairs.");
    return SetHeadline("doubtful", "It is too early to say: matching has not finished.", verdict);
  }
  if (contents.pairs_verified == 0) {
    verdict.AddAdvice(
        "Take photos that overlap by more than half, or check --min-inliers, --max-features and "
        "the camera options.");
    return SetHeadline("bad", "This does not reconstruct: no two photos match.", verdict);
  }
  if (!contents.is_aligned) {
    verdict.AddAdvice("Run `tiepoint align` to see the cause.");
    return SetHeadline("doubtful", "It is too early to say: this database cannot be aligned yet.",
                       verdict);
  }
  const auto count = [&](UnplacedReason reason) {
    return std::ranges::count(contents.images, reason, &ReportImage::unplaced_reason);
  };
  const bool lacks_parallax =
      count(UnplacedReason::kNoParallax) >=
      count(UnplacedReason::kTooFewPoints) + count(UnplacedReason::kPoseUndetermined);
  SetHeadline("bad",
              lacks_parallax
                  ? "This does not reconstruct: the camera did not move far enough between photos."
                  : "This does not reconstruct: the photos share too few matches to be placed.",
              verdict);
}

void AddNoteOnStillBackground(const ReportContents& contents, ReconstructionVerdict& verdict) {
  const auto count = std::ranges::count_if(contents.images, &ReportImage::has_still_background);
  if (count == 0) return;
  verdict.notes.push_back(
      fmt::format("An object turns in front of a still background in {} photos. The background is "
                  "ignored, and only the object is reconstructed.",
                  count));
}

void AddAdviceOnLearnedFeatures(const ReportContents& contents, ReconstructionVerdict& verdict) {
  const bool are_learned = std::ranges::any_of(contents.images, [](const ReportImage& image) {
    return image.record.feature_type == FeatureType::kLearned;
  });
  if (are_learned || contents.pairs.empty() || !contents.HasFinishedMatching()) return;
  if (contents.pieces.size() > 1 || contents.pairs_verified == 0 ||
      HasPhotosThatLackMatches(contents, verdict)) {
    verdict.AddAdvice(
        "Learned features often match photos that are dark, have little texture or were taken far "
        "apart. Try `python -m tiepoint.learned IMAGES NEW_DATABASE`, which needs PyTorch.");
  }
}

void AddAdviceOnGuessedFocalLengths(const ReportContents& contents,
                                    ReconstructionVerdict& verdict) {
  const auto guessed = std::ranges::count_if(contents.images, [&](const ReportImage& image) {
    return image.verified_pair_count > 0 &&
           !contents.cameras.at(image.record.camera).camera.focal_known;
  });
  if (guessed == 0) return;
  verdict.AddAdvice(
      fmt::format("The focal length is only a guess for {}. If you know it, give it with "
                  "--camera-model PINHOLE --camera-params FX,FY,CX,CY.",
                  CountWithNoun(guessed, "photo")));
}

}  // namespace

ReconstructionVerdict JudgeReconstruction(const ReportContents& contents) {
  ReconstructionVerdict verdict;
  AddModelFigures(contents, verdict);
  verdict.conflicts = FindConflicts(contents);
  AddAdviceOnConflicts(contents, verdict);
  FindWeakPhotos(contents, verdict);
  if (contents.pieces.empty()) {
    ExplainMissingModel(contents, verdict);
  } else {
    JudgeModel(contents, verdict);
  }
  AddNoteOnStillBackground(contents, verdict);
  AddAdviceOnLearnedFeatures(contents, verdict);
  AddAdviceOnGuessedFocalLengths(contents, verdict);
  return verdict;
}

}  // namespace tiepoint::report
