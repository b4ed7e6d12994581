// Repeated texture, such as wallpaper, gives many weak pairs that a right model contradicts. A
// folded model contradicts pairs that rival those which hold their photos. So a contradicted pair
// is weighed against the strongest agreeing pair of either of its photos.

#include "report/conflicts.h"

#include <algorithm>
#include <tuple>

namespace tiepoint::report {
namespace {

// A contradicted pair is a conflict if it has this many unguided inliers, and this share of those
// of one of its photos' strongest agreeing pair.
constexpr std::size_t kMinInliersOfConflict = 30;
constexpr double kMinShareOfStrongestAgreeingPair = 1.0 / 3;

// Occlusion and moving things leave a cell or two in conflict in a right model.
constexpr int kMinConflictingCells = 3;

// The kinds of conflict, in the order in which they are shown.
enum class ConflictKind : std::uint8_t { kDisputed, kMismatched, kContradicted, kLookAlike };

std::vector<std::size_t> StrongestAgreeingPairByImage(const ReportContents& contents) {
  std::vector<std::size_t> strongest(contents.images.size());
  for (const ReportPair& pair : contents.pairs) {
    if (!pair.AgreesWithModel()) continue;
    for (const std::size_t image : {pair.first, pair.second})
      strongest[image] = std::max(strongest[image], pair.record.UnguidedInlierCount());
  }
  return strongest;
}

std::optional<ConflictKind> KindOfConflict(const ReportPair& pair,
                                           std::span<const std::size_t> strongest_by_image) {
  if (pair.record.Verdict() == PairVerdict::kLookAlike) return ConflictKind::kLookAlike;
  if (pair.inliers() > 0 && pair.record.is_disputed) return ConflictKind::kDisputed;
  if (pair.fit && pair.fit->conflicting_cells >= kMinConflictingCells)
    return ConflictKind::kMismatched;
  const std::size_t strength = pair.record.UnguidedInlierCount();
  const std::size_t rival =
      std::min(strongest_by_image[pair.first], strongest_by_image[pair.second]);
  const bool is_contradicted =
      pair.fit ? pair.fit->IsContradiction() : pair.record.Verdict() == PairVerdict::kContradicted;
  // A photo without an agreeing pair is not in the model, and so cannot fold it.
  if (is_contradicted && rival > 0 && strength >= kMinInliersOfConflict &&
      strength >= kMinShareOfStrongestAgreeingPair * rival) {
    return ConflictKind::kContradicted;
  }
  return std::nullopt;
}

ConflictingPair DescribeConflict(ConflictKind kind, std::size_t index,
                                 const ReportContents& contents) {
  const ReportPair& pair = contents.pairs[index];
  ConflictingPair conflict{
      .pair = index,
      .first = contents.images[std::min(pair.first, pair.second)].record.name,
      .second = contents.images[std::max(pair.first, pair.second)].record.name,
      .cause = "contradicted",
      .detail = "they have many inliers, but those do not fit their poses in the model",
      .inliers = pair.record.verified_inlier_count.value_or(0)};
  if (kind == ConflictKind::kDisputed) {
    conflict.cause = "disputed";
    conflict.detail =
        "they may show different things that look alike, but the evidence is too weak to reject "
        "the pair";
  } else if (kind == ConflictKind::kMismatched) {
    conflict.cause = "mismatched";
    conflict.detail =
        "the model puts them in the same place, but they show different things around their "
        "matches";
  } else if (kind == ConflictKind::kLookAlike) {
    conflict.cause = "look-alike";
    conflict.detail = "they show different things that look alike, so the pair was rejected";
    conflict.is_resolved = true;
  } else if (pair.inliers() == 0) {
    conflict.detail =
        "they have many inliers, but their relative rotation contradicts the other pairs";
  }
  return conflict;
}

}  // namespace

std::vector<ConflictingPair> FindConflicts(const ReportContents& contents) {
  const std::vector<std::size_t> strongest = StrongestAgreeingPairByImage(contents);
  std::vector<std::pair<ConflictKind, std::size_t>> found;
  for (std::size_t i = 0; i < contents.pairs.size(); ++i) {
    if (const std::optional<ConflictKind> kind = KindOfConflict(contents.pairs[i], strongest))
      found.emplace_back(*kind, i);
  }
  std::ranges::sort(found, {}, [&](const auto& entry) {
    const ReportPair& pair = contents.pairs[entry.second];
    return std::tuple(entry.first, -pair.record.verified_inlier_count.value_or(0),
                      std::min(pair.first, pair.second), std::max(pair.first, pair.second));
  });
  std::vector<ConflictingPair> conflicts;
  conflicts.reserve(found.size());
  for (const auto& [kind, index] : found)
    conflicts.push_back(DescribeConflict(kind, index, contents));
  return conflicts;
}

}  // namespace tiepoint::report
