#include "multiview/adjustment/measurement_index.h"

#include <algorithm>
#include <numeric>

#include "base/openmp_for.h"

namespace tiepoint {

MeasurementIndex::MeasurementIndex(const MeasuredTracks& tracks, std::size_t image_count)
    : starts_(image_count + 1), entries_(tracks.measurements.size()) {
  for (const Measurement& measurement : tracks.measurements) ++starts_[measurement.image + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<std::uint32_t> next = starts_;
  for (std::uint32_t track = 0; track < tracks.size(); ++track) {
    for (std::uint32_t i = tracks.starts[track]; i < tracks.starts[track + 1]; ++i)
      entries_[next[tracks.measurements[i].image]++] = {track, i};
  }
}

std::vector<std::vector<Covisibility>> FindCovisibleImages(
    const MeasuredTracks& tracks, const MeasurementIndex& index, int threads,
    std::span<const std::uint8_t> is_counted) {
  std::vector<std::vector<Covisibility>> covisible(index.image_count());
  OpenMpParallelFor(covisible.size(), threads, [&](std::size_t image) {
    if (index[image].empty()) return;
    std::vector<std::uint32_t> counts(covisible.size());
    std::vector<Covisibility>& others = covisible[image];
    for (const auto [track, measurement] : index[image]) {
      if (!is_counted.empty() && is_counted[track] == 0) continue;
      for (std::uint32_t i = measurement + 1; i < tracks.starts[track + 1]; ++i) {
        const std::uint32_t other = tracks.measurements[i].image;
        if (counts[other]++ == 0) others.push_back({other, 0});
      }
    }
    std::ranges::sort(others, {}, &Covisibility::other_image);
    for (Covisibility& other : others) other.tracks = counts[other.other_image];
  });
  return covisible;
}

}  // namespace tiepoint
