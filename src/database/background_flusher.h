#pragma once

#include <future>

#include "base/stopwatch.h"
#include "database/sqlite.h"

namespace tiepoint {

// Keeps the disk writing while a transaction is still being made. The system would otherwise hold
// all of its pages back until the commit, which would then wait for all of them.
class BackgroundFlusher {
 public:
  explicit BackgroundFlusher(const Connection& db) : db_(db) {}

  // Starts a flush of the file, unless one is under way or has only just been started.
  void StartIfDue() {
    constexpr double kFlushIntervalSeconds = 0.02;
    if (since_start_.Seconds() < kFlushIntervalSeconds) return;
    if (flush_.valid() && flush_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return;
    Await();
    flush_ = std::async(std::launch::async, [this] { db_.FlushFileToDisk(); });
    since_start_ = {};
  }

  // Waits for the last flush, and throws if it has failed. This must come before each commit: the
  // system reports a failed write only once, so the commit would not learn of it.
  void Await() {
    if (flush_.valid()) flush_.get();
  }

 private:
  const Connection& db_;
  Stopwatch since_start_;
  // Its destructor waits for the flush.
  std::future<void> flush_;
};

}  // namespace tiepoint
