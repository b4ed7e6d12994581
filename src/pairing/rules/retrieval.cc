#include "pairing/rules/rule.h"

namespace tiepoint {
namespace {

void WishByAppearance(const Collection& images, const PairingOptions& /*options*/, Wishes& wishes) {
  for (std::size_t image = 0; image < images.size(); ++image) wishes.by_appearance.insert(image);
}

RuleNeeds Needs(const PairingOptions& /*options*/) {
  return {.signatures = true, .later_rounds = true};
}

}  // namespace

extern const PairingRule kRetrievalRule{"retrieval", WishByAppearance, Needs};

}  // namespace tiepoint
