#include "matching/naive_matcher.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "matching/guide_band.h"

namespace tiepoint::test {
namespace {

struct Nearest {
  void Offer(int dot, std::uint32_t candidate) {
    if (dot > best) {
      runner_up = best;
      best = dot;
      index = candidate;
    } else if (dot > runner_up) {
      runner_up = dot;
    }
  }

  static double Distance(int dot) { return std::acos(std::min(dot / (512.0 * 512.0), 1.0)); }

  bool Passes(const MatchOptions& options) const {
    return best > 0 && Distance(best) <= options.max_distance &&
           Distance(best) < options.ratio * Distance(runner_up);
  }

  float Ratio() const { return static_cast<float>(Distance(best) / Distance(runner_up)); }

  int best = 0;
  int runner_up = 0;
  std::uint32_t index = 0;
};

int Dot(const SiftDescriptor& a, const SiftDescriptor& b) {
  int sum = 0;
  for (int i = 0; i < kSiftSize; ++i) sum += a[i] * b[i];
  return sum;
}

// Returns the product that the descriptors would have at SIFT's length, which is twice theirs.
int Dot(const SurfDescriptor& a, const SurfDescriptor& b) {
  if (a.laplacian_sign != b.laplacian_sign) return 0;
  int sum = 0;
  for (int i = 0; i < kSurfSize; ++i) sum += a.values[i] * b.values[i];
  return 4 * sum;
}

// Returns the same for learned descriptors, whose last elements make their sums zero.
int Dot(const LearnedDescriptor& a, const LearnedDescriptor& b) {
  const int last = std::accumulate(a.begin(), a.end(), 0) * std::accumulate(b.begin(), b.end(), 0);
  return 2 * std::inner_product(a.begin(), a.end(), b.begin(), last);
}

}  // namespace

template <class Descriptor>
Matches MatchNaively(const TestImageOf<Descriptor>& first, const TestImageOf<Descriptor>& second,
                     const MatchOptions& options, const Guide* guide) {
  std::vector<Nearest> forward(first.descriptors.size());
  std::vector<Nearest> reverse(second.descriptors.size());
  std::vector<EpipolarBandTerms> first_terms;
  std::vector<EpipolarBandTerms> second_terms;
  if (guide != nullptr) {
    for (const GuidedMatchingKeypoint& point : first.points)
      first_terms.push_back(BandTermsInFirstImage(*guide, point));
    for (const GuidedMatchingKeypoint& point : second.points)
      second_terms.push_back(BandTermsInSecondImage(*guide, point));
  }
  // A homography alone is tested without its band, which must therefore rule nothing more out.
  const auto allowed = [&](std::uint32_t i, std::uint32_t j) {
    return (!HasEpipolarMatrix(*guide) || AreInEpipolarBand(first_terms[i], second_terms[j])) &&
           AgreeWithHomography(*guide, MatchDirection::kForward, first.points[i], second.points[j]);
  };
  for (std::uint32_t i = 0; i < forward.size(); ++i) {
    for (std::uint32_t j = 0; j < reverse.size(); ++j) {
      if (guide != nullptr && !allowed(i, j)) continue;
      const int dot = Dot(first.descriptors[i], second.descriptors[j]);
      forward[i].Offer(dot, j);
      reverse[j].Offer(dot, i);
    }
  }
  Matches matches;
  for (std::uint32_t i = 0; i < forward.size(); ++i) {
    if (!forward[i].Passes(options)) continue;
    const Nearest& back = reverse[forward[i].index];
    if (!options.cross_check || (back.Passes(options) && back.index == i)) {
      matches.push_back({i, forward[i].index});
    }
  }
  std::ranges::stable_sort(matches, {}, [&](Match match) { return forward[match.first].Ratio(); });
  if (options.max_matches > 0 && std::ssize(matches) > options.max_matches) {
    matches.resize(options.max_matches);
  }
  return matches;
}

template Matches MatchNaively(const TestImage&, const TestImage&, const MatchOptions&,
                              const Guide*);
template Matches MatchNaively(const TestImageOf<SurfDescriptor>&,
                              const TestImageOf<SurfDescriptor>&, const MatchOptions&,
                              const Guide*);
template Matches MatchNaively(const TestImageOf<LearnedDescriptor>&,
                              const TestImageOf<LearnedDescriptor>&, const MatchOptions&,
                              const Guide*);

}  // namespace tiepoint::test
