#include "pairing/options.h"

#include "base/fail.h"

namespace tiepoint {

void PairingOptions::Validate() const {
  Require(overlap >= 1, "overlap", overlap, "1 or more");
  RequireWithin("neighbours", neighbours, 1, 1000);
}

}  // namespace tiepoint
