#include "pairing/pairing.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/fail.h"
#include "base/text.h"

namespace tiepoint {
namespace {

std::vector<IndexPair> AllPairs(std::size_t count) {
  std::vector<IndexPair> pairs;
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = a + 1; b < count; ++b) pairs.emplace_back(a, b);
  }
  return pairs;
}

std::vector<IndexPair> SequentialPairs(std::span<const std::string> names,
                                       const PairingOptions& options) {
  std::set<std::size_t> steps;
  std::size_t doubled = 1;
  for (std::size_t step = 1; step <= std::min<std::size_t>(options.overlap, names.size()); ++step) {
    steps.insert(step);
    if (options.power_of_two) steps.insert(doubled);
    if (doubled < names.size()) doubled *= 2;
  }
  std::vector<std::size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, NaturalLess,
                    [&](std::size_t i) -> std::string_view { return names[i]; });

  std::vector<IndexPair> pairs;
  for (std::size_t place = 0; place < order.size(); ++place) {
    for (const std::size_t step : steps) {
      if (place + step < order.size()) pairs.emplace_back(order[place], order[place + step]);
    }
  }
  return pairs;
}

}  // namespace

void PairingOptions::Validate() const { Require(overlap >= 1, "overlap", overlap, "1 or more"); }

std::vector<IndexPair> PlanPairs(std::span<const std::string> names,
                                 const PairingOptions& options) {
  switch (options.rule) {
    case PairingRule::kExhaustive:
      return AllPairs(names.size());
    case PairingRule::kSequential:
      return SequentialPairs(names, options);
    case PairingRule::kList:
      break;
  }
  return {};
}

}  // namespace tiepoint
