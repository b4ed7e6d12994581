#include "database/writer.h"

#include "base/fail.h"
#include "database/background_flusher.h"
#include "database/migration.h"

namespace tiepoint {
namespace {

// Each queued task counts for this much memory besides its own arrays.
constexpr std::size_t kQueuedWriteOverheadBytes = 256;
// A transaction is committed this often, so a kill loses about this much work at most.
constexpr double kCommitIntervalSeconds = 0.25;
// An interrupted job goes on writing its queued results for this long.
constexpr std::chrono::milliseconds kInterruptGracePeriod(300);

}  // namespace

DatabaseWriter::DatabaseWriter(Connection db, StageTimeline& timeline, std::size_t queue_bytes)
    : db_(std::move(db)),
      timeline_(timeline),
      tasks_(queue_bytes),
      thread_(1, [this] { RunWriterThread(); }, [this] { tasks_.Abort(); }) {}

void DatabaseWriter::Post(Task task, std::size_t bytes, const char* stage) {
  if (const std::lock_guard lock(mutex_); !deferred_tasks_.empty()) {
    deferred_tasks_.push_back(std::move(task));
    task = [parts = std::exchange(deferred_tasks_, {})](Connection& db) {
      for (const Task& part : parts) part(db);
    };
  }
  const auto push = [&] { return tasks_.Push(std::move(task), kQueuedWriteOverheadBytes + bytes); };
  ThrowUnlessQueued(stage != nullptr ? timeline_.Wait(stage, push) : push());
}

void DatabaseWriter::ThrowUnlessQueued(bool queued) {
  if (queued) return;
  ThrowIfFailed();
  Fail("the database is already closed");
}

void DatabaseWriter::DeferUntilNextPost(Task task) {
  const std::lock_guard lock(mutex_);
  deferred_tasks_.push_back(std::move(task));
}

void DatabaseWriter::CommitInBackground() {
  Post([this](Connection&) { is_commit_wanted_ = true; });
}

void DatabaseWriter::Finish() {
  Post([](Connection&) {});
  finishing_ = true;
  tasks_.Close();
  thread_.Join();
  ThrowIfFailed();
}

void DatabaseWriter::Interrupt() {
  interrupted_ = true;
  finishing_ = true;
  tasks_.Close();
  if (closed_future_.wait_for(kInterruptGracePeriod) == std::future_status::timeout) tasks_.Abort();
  closed_future_.wait();
}

void DatabaseWriter::RunWriterThread() {
  try {
    Connection db = std::move(db_);
    RunTasks(db);
    if (finishing_) timeline_.Time("write", [&] { db.Execute("COMMIT"); });
    if (finishing_ && !interrupted_) FinishMigration(db);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
  tasks_.Abort();
  closed_promise_.set_value();
}

void DatabaseWriter::RunTasks(Connection& db) {
  BackgroundFlusher flusher(db);
  Stopwatch since_commit;
  while (const auto task = timeline_.Wait("write", [&] { return tasks_.Pop(); })) {
    timeline_.Time("write", [&] {
      (*task)(db);
      // A read that fails can end the transaction, and later tasks would build on what was lost.
      if (!db.InTransaction()) db.Fail("a write failed; is the disk full?");
      if (!std::exchange(is_commit_wanted_, false) &&
          since_commit.Seconds() < kCommitIntervalSeconds) {
        flusher.StartIfDue();
        return;
      }
      flusher.Await();
      db.Execute("COMMIT; BEGIN");
      since_commit = {};
    });
  }
  flusher.Await();
}

void DatabaseWriter::ThrowIfFailed() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (interrupted_) throw Interrupted();
}

}  // namespace tiepoint
