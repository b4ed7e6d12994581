#pragma once

#include <mutex>
#include <optional>

#include "database/writer.h"

namespace tiepoint {

// Where a job reads: the database that it writes, or the input of a shard. For any thread.
class DatabaseReader {
 public:
  DatabaseReader(DatabaseWriter& writer, std::optional<Connection> input)
      : writer_(writer), input_(std::move(input)) {}

  // As the writer's.
  template <class Read>
  auto Call(const Read& read, DatabaseWriter::Turn turn = DatabaseWriter::Turn::kLast) {
    if (!input_) return writer_.Call(read, turn);
    const std::lock_guard lock(mutex_);
    return read(*input_);
  }

 private:
  DatabaseWriter& writer_;
  std::mutex mutex_;
  std::optional<Connection> input_;
};

}  // namespace tiepoint
