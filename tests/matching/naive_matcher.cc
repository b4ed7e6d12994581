#include "matching/naive_matcher.h"

#include <algorithm>
#include <cmath>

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

int Dot(const Descriptor& a, const Descriptor& b) {
  int sum = 0;
  for (int i = 0; i < kDescriptorSize; ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace

Matches MatchNaively(const PlainSet& first, const PlainSet& second, const MatchOptions& options,
                     const Guide* guide) {
  std::vector<Nearest> forward(first.descriptors.size());
  std::vector<Nearest> reverse(second.descriptors.size());
  for (std::uint32_t i = 0; i < forward.size(); ++i) {
    for (std::uint32_t j = 0; j < reverse.size(); ++j) {
      if (guide != nullptr && !Allows(*guide, TermsOfFirst(*guide, first.points[i]),
                                      TermsOfSecond(*guide, second.points[j]))) {
        continue;
      }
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

}  // namespace tiepoint::test
