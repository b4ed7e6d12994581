#pragma once

#include "pairing/similar.h"

namespace tiepoint {

// Device memory does not grow with the collection.
std::vector<Ranking> FindSimilarWithCuda(std::span<const Signature> signatures,
                                         const SimilarQuery& query, const SimilarSearch& search);

}  // namespace tiepoint
