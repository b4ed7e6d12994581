#pragma once

#include <vector>

#include "matching/matcher.h"

namespace tiepoint::test {

struct PlainSet {
  std::vector<Descriptor> descriptors;
  std::vector<Point> points;
};

// Every product, one by one, with the thresholds applied to angles as their definition says.
Matches MatchNaively(const PlainSet& first, const PlainSet& second, const MatchOptions& options,
                     const Guide* guide);

}  // namespace tiepoint::test
