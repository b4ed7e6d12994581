#include "multiview/look_alikes/trust.h"

#include <algorithm>
#include <cmath>

#include "base/median.h"

namespace tiepoint {
namespace {

// This many cells of mismatch cut a pair's score to an eighth.
constexpr double kMismatchScaleCells = 10;
// Fewer images could have near partners by chance.
constexpr std::size_t kMinImagesThatProveNearness = 8;
// The reach is the distance within which this share of the images have their most trusted partner.
constexpr double kShareOfPartnersWithinReach = 0.6;
// Places mean something if two images are typically this many reaches apart.
constexpr double kMinReachesBetweenAnyImages = 3;
// A pair is nearby within this multiple of the distance that this share of the pairs keep. Many of
// those may be false, so it must also be nearer than any two images typically are.
constexpr double kNearbyPerUsualDistance = 1.5;
constexpr double kShareOfPairsWithinUsualDistance = 0.95;
// A capture may jump, and GPS may be wrong, so strong evidence in the photos can still win.
constexpr double kMinWeightOfDistantPair = 1.0 / 200;

std::optional<double> DistanceBetween(const ImagePlaces& places, std::size_t a, std::size_t b) {
  const auto& [from, to] = std::tie(places[a], places[b]);
  return from && to ? std::optional((*from - *to).norm()) : std::nullopt;
}

std::vector<double> KnownOf(std::span<const std::optional<double>> distances) {
  std::vector<double> known;
  for (const std::optional<double> distance : distances) {
    if (distance) known.push_back(*distance);
  }
  return known;
}

// Returns the median distance between any two images.
double TypicalDistance(const ImagePlaces& places) {
  std::vector<double> distances;
  for (std::size_t image = 0; image < places.size(); ++image) {
    for (std::size_t step = 1; step < kMinImagesThatProveNearness; ++step) {
      if (const auto distance = DistanceBetween(places, image, (image + step) % places.size()))
        distances.push_back(*distance);
    }
  }
  return MedianOrZero(std::move(distances));
}

// Returns the distance from each image to its most trusted partner, where that is known.
std::vector<double> DistancesToBestPartners(const MatchGraph& graph, std::span<const double> scores,
                                            const ImagePlaces& places) {
  std::vector<double> best_scores(places.size());
  std::vector<std::optional<double>> distances(places.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const MatchedPair& pair = graph.pairs()[i];
    for (const std::uint32_t image : {pair.first, pair.second}) {
      if (scores[i] <= best_scores[image]) continue;
      best_scores[image] = scores[i];
      distances[image] = DistanceBetween(places, pair.first, pair.second);
    }
  }
  return KnownOf(distances);
}

double WeightOfDistance(std::optional<double> distance, double reach) {
  if (!distance) return std::sqrt(kMinWeightOfDistantPair);
  return *distance <= reach ? 1 : std::max(std::pow(reach / *distance, 2), kMinWeightOfDistantPair);
}

// Does nothing if images are little nearer to their most trusted partners than to any others.
void WeighByPlaces(const MatchGraph& graph, std::span<const double> scores_from_photos,
                   const ImagePlaces& places, std::span<PairTrust> trust) {
  const std::vector<double> to_partners =
      DistancesToBestPartners(graph, scores_from_photos, places);
  const double reach = QuantileOrZero(to_partners, kShareOfPartnersWithinReach);
  const double typical = TypicalDistance(places);
  if (to_partners.size() < kMinImagesThatProveNearness || typical == 0 ||
      typical < kMinReachesBetweenAnyImages * reach) {
    return;
  }
  std::vector<std::optional<double>> distances(trust.size());
  std::ranges::transform(graph.pairs(), distances.begin(), [&](const MatchedPair& pair) {
    return DistanceBetween(places, pair.first, pair.second);
  });
  const double usual = QuantileOrZero(KnownOf(distances), kShareOfPairsWithinUsualDistance);
  const double nearby = std::min(kNearbyPerUsualDistance * usual, typical);
  for (std::size_t i = 0; i < trust.size(); ++i) {
    trust[i].score *= WeightOfDistance(distances[i], reach);
    if (const std::optional<double> distance = distances[i])
      (*distance < nearby ? trust[i].is_nearby : trust[i].is_distant) = true;
  }
}

}  // namespace

std::vector<PairTrust> MeasureTrust(const MatchGraph& graph, std::span<const PairEvidence> evidence,
                                    std::span<const ImagePlaces> places) {
  std::vector<double> scores(evidence.size());
  std::vector<PairTrust> trust(evidence.size());
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    trust[i].score = scores[i] = std::sqrt(graph.pairs()[i].unguided_count) *
                                 evidence[i].distinctiveness /
                                 std::pow(1 + evidence[i].mismatch / kMismatchScaleCells, 3);
  }
  for (const ImagePlaces& kind : places) WeighByPlaces(graph, scores, kind, trust);
  return trust;
}

}  // namespace tiepoint
