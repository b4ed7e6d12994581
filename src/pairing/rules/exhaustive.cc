#include "pairing/rules/rule.h"

namespace tiepoint {
namespace {

void WishAllPairs(const Collection& images, const PairingOptions& /*options*/, Wishes& wishes) {
  for (std::size_t a = 0; a < images.size(); ++a) {
    for (std::size_t b = a + 1; b < images.size(); ++b) wishes.pairs.emplace_back(a, b);
  }
}

}  // namespace

extern const PairingRule kExhaustiveRule{"exhaustive", WishAllPairs};

}  // namespace tiepoint
