// Under a long lens, the matches of two images fit nearly any angle between them, since a deeper or
// shallower scene makes up for it. This is the bas-relief ambiguity (Koenderink and van Doorn,
// "Affine structure from motion", 1991). A wrong angle therefore keeps the points that only the two
// show, and breaks just the tracks that reach a third image. So those are counted apart.

#include "multiview/alignment/refuted_links.h"

#include <algorithm>

#include "base/openmp_for.h"
#include "multiview/adjustment/measurement_index.h"
#include "multiview/adjustment/reprojection.h"
#include "multiview/alignment/triangulation.h"

namespace tiepoint {
namespace {

// False matches break tracks everywhere, so a link is held against the whole model. It is refuted
// if the share of its long tracks that survive is less than this much of the model's.
constexpr double kMinRelativeShareOfSurvivingTracks = 0.6;
constexpr std::uint32_t kMinBrokenTracksOfRefutedLink = 4;

// Counts, for each two placed images, the tracks with parallax that they share with a third.
std::vector<std::vector<Covisibility>> CountSharedLongTracks(const MeasuredTracks& tracks,
                                                             const Reconstruction& reconstruction,
                                                             int threads) {
  const std::vector<Lens> lenses = LensesOf(reconstruction.bundle.cameras);
  const auto is_placed = [&](const Measurement& one) { return reconstruction.IsPlaced(one.image); };
  std::vector<std::uint8_t> counts(tracks.size());
  OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t track) {
    counts[track] =
        static_cast<std::uint8_t>(std::ranges::count_if(tracks[track], is_placed) >= 3 &&
                                  RaysDiverge(tracks[track], reconstruction, lenses));
  });
  const MeasurementIndex index(tracks, reconstruction.bundle.images.size());
  std::vector<std::vector<Covisibility>> shared =
      FindCovisibleImages(tracks, index, threads, counts);
  for (std::size_t image = 0; image < shared.size(); ++image) {
    std::erase_if(shared[image], [&](const Covisibility& link) {
      return !reconstruction.IsPlaced(image) || !reconstruction.IsPlaced(link.other_image);
    });
  }
  return shared;
}

double TotalOfSharedTracks(std::span<const std::vector<Covisibility>> shared) {
  double total = 0;
  for (const std::vector<Covisibility>& links : shared) {
    for (const Covisibility& link : links) total += link.tracks;
  }
  return total;
}

}  // namespace

Refutations FindRefutedLinks(const Reconstruction& reconstruction, const MeasuredTracks& tracks,
                             int threads) {
  const std::vector<std::vector<Covisibility>> matched =
      CountSharedLongTracks(tracks, reconstruction, threads);
  const std::vector<std::vector<Covisibility>> surviving =
      CountSharedLongTracks(reconstruction.bundle.points.tracks, reconstruction, threads);
  const double min_share = kMinRelativeShareOfSurvivingTracks * TotalOfSharedTracks(surviving) /
                           std::max(1.0, TotalOfSharedTracks(matched));
  const auto is_refuted = [&](std::size_t survivors, std::size_t count) {
    return survivors + kMinBrokenTracksOfRefutedLink <= count && survivors < min_share * count;
  };
  Refutations refuted;
  std::vector<std::size_t> survivors_by_image(matched.size());
  std::vector<std::size_t> counts_by_image(matched.size());
  for (std::uint32_t image = 0; image < matched.size(); ++image) {
    for (const auto [other, count] : matched[image]) {
      const auto found =
          std::ranges::lower_bound(surviving[image], other, {}, &Covisibility::other_image);
      const std::uint32_t survivors =
          found != surviving[image].end() && found->other_image == other ? found->tracks : 0;
      if (is_refuted(survivors, count)) refuted.links.emplace_back(image, other);
      for (const std::uint32_t end : {image, other}) {
        survivors_by_image[end] += survivors;
        counts_by_image[end] += count;
      }
    }
    if (is_refuted(survivors_by_image[image], counts_by_image[image]))
      refuted.images.push_back(image);
  }
  return refuted;
}

}  // namespace tiepoint
