#include "database/writer.h"

#include "base/fail.h"

namespace tiepoint {
namespace {

constexpr std::size_t kQueueBytes = std::size_t{256} << 20;
constexpr std::size_t kTaskBytes = 256;
constexpr double kCommitSeconds = 0.25;  // About the most work that a kill can lose.

}  // namespace

DatabaseWriter::DatabaseWriter(Connection db, Timeline& timeline)
    : db_(std::move(db)),
      timeline_(timeline),
      tasks_(kQueueBytes),
      thread_(1, [this] { Work(); }, [this] { tasks_.Abort(); }) {}

void DatabaseWriter::Post(Task task, std::size_t bytes, const char* stage) {
  const auto push = [&] { return tasks_.Push(std::move(task), kTaskBytes + bytes); };
  if (stage != nullptr ? timeline_.Wait(stage, push) : push()) return;
  ThrowIfFailed();
  Fail("the database is already closed");
}

void DatabaseWriter::Finish() {
  Post([](Connection& db) { db.Execute("COMMIT"); });
  tasks_.Close();
  thread_.Join();
}

void DatabaseWriter::Work() {
  try {
    Stopwatch since_commit;
    while (const auto task = timeline_.Wait("write", [&] { return tasks_.Pop(); })) {
      timeline_.Time("write", [&] {
        (*task)(db_);
        if (db_.InTransaction() && since_commit.Seconds() > kCommitSeconds) {
          db_.Execute("COMMIT; BEGIN");
          since_commit = {};
        }
      });
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    throw;
  }
}

void DatabaseWriter::ThrowIfFailed() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tiepoint
