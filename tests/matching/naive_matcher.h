#pragma once

#include <vector>

#include "matching/matcher.h"

namespace tiepoint::test {

template <class Descriptor>
struct PlainSetOf {
  std::vector<Descriptor> descriptors;
  std::vector<Point> points;
};

using PlainSet = PlainSetOf<SiftDescriptor>;

// Every product, one by one, with the thresholds applied to angles as their definition says.
template <class Descriptor>
Matches MatchNaively(const PlainSetOf<Descriptor>& first, const PlainSetOf<Descriptor>& second,
                     const MatchOptions& options, const Guide* guide);

}  // namespace tiepoint::test
