#include "video/frame_limit.h"

#include <numeric>
#include <set>
#include <utility>

#include "base/fail.h"

namespace tiepoint {
namespace {

// Returns `wanted` evenly spread indices below `count`, with both ends if there are two or more.
std::set<std::size_t> EvenlySpreadIndices(std::size_t count, std::size_t wanted) {
  if (wanted == 1) return {count / 2};
  std::set<std::size_t> indices;
  for (std::size_t i = 0; i < wanted; ++i)
    indices.insert((i * (count - 1) + (wanted - 1) / 2) / (wanted - 1));
  return indices;
}

}  // namespace

std::vector<std::size_t> ShareOutFrames(std::span<const std::size_t> counts, std::size_t limit) {
  const std::size_t total = std::reduce(counts.begin(), counts.end());
  if (total <= limit) return {counts.begin(), counts.end()};
  // Rounding the running sum makes the shares add up exactly.
  const auto share_of = [&](std::size_t steps) {
    return steps * (limit - counts.size()) / (total - counts.size());
  };
  std::vector<std::size_t> shares;
  std::size_t steps = 0;
  for (const std::size_t count : counts) {
    shares.push_back(1 + share_of(steps + count - 1) - share_of(steps));
    steps += count - 1;
  }
  return shares;
}

std::size_t LimitFramesInUse(std::span<const std::filesystem::path> folders, std::size_t limit,
                             FrameOverwritePolicy policy) {
  std::vector<FrameFiles> tracks;
  std::vector<std::size_t> counts;
  for (const std::filesystem::path& folder : folders) {
    FrameFiles files = ListFrameFiles(folder);
    if (files.empty()) continue;
    counts.push_back(files.size());
    tracks.push_back(std::move(files));
  }
  Require(limit == 0 || limit >= counts.size(), "max-frames", limit,
          fmt::format("at least the number of clips, which is {}", counts.size()));
  const std::vector<std::size_t> shares = limit == 0 ? counts : ShareOutFrames(counts, limit);
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> moves;
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    const std::set<std::size_t> in_use = EvenlySpreadIndices(counts[track], shares[track]);
    for (std::size_t index = 0; const auto& [number, file] : tracks[track]) {
      if (in_use.contains(index++) != file.is_spare) continue;
      if (!file.is_spare && policy == FrameOverwritePolicy::kNeverRemoveFrames) {
        Fail(
            "{}: --max-frames would set it aside, but it is another database's; name other "
            "--frames, or give --force",
            file.path.string());
      }
      const std::filesystem::path folder = file.path.parent_path();
      moves.emplace_back(
          file.path, file.is_spare ? FramePath(folder, number) : SpareFramePath(folder, number));
    }
  }
  for (const auto& [from, to] : moves) MoveInto(from, to);
  return std::reduce(shares.begin(), shares.end());
}

}  // namespace tiepoint
