#pragma once

#include "store/store.h"

namespace tiepoint {

// Gives tests the queries of a store's file, which no stage may make for itself.
struct StoreTestPeer {
  auto Read(const auto& query) const { return store.Read(query); }
  auto ReadAheadOfQueuedWrites(const auto& query) const {
    return store.ReadAheadOfQueuedWrites(query);
  }
  auto ReadAllButPairs(const auto& query) const { return store.ReadAllButPairs(query); }

  Store& store;
};

}  // namespace tiepoint
