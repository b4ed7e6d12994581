#pragma once

#include <algorithm>
#include <vector>

#include "store/catalog.h"

namespace tiepoint {

// The rejected look-alikes that are strong enough to fold a model. Their images show a repeated
// object, so even their accepted pairs may match some features with the wrong copy.
class StrongLookAlikes {
 public:
  explicit StrongLookAlikes(const Catalog& catalog);

  bool Contains(ImagePair pair) const { return std::ranges::binary_search(pairs_, pair); }

  // Tells whether a pair's strays are to be left out of tracks and models. A few false ones would
  // join the tracks of two copies, and those would then be chosen first for their length. The
  // user's kept pairs and another program's stay whole.
  bool DistrustsStraysOf(ImagePair pair) const {
    return std::ranges::binary_search(distrusted_, pair);
  }

  // Returns `digest` with the look-alikes added. It stays as it is if there are none.
  Hash AddTo(Hash digest) const;

 private:
  std::vector<ImagePair> pairs_;
  std::vector<ImagePair> distrusted_;
};

}  // namespace tiepoint
