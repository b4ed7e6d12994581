#pragma once

#include <functional>
#include <future>

#include "base/bounded_queue.h"
#include "base/timeline.h"
#include "base/workers.h"
#include "database/sqlite.h"

namespace tiepoint {

// The one thread that touches a job's database. Tasks run in order, many to a transaction; each is
// stored whole or not at all.
class DatabaseWriter {
 public:
  using Task = std::function<void(Connection&)>;

  // Starts the thread, whose time counts towards the stage "write" of `timeline`. Up to
  // `queue_bytes` of tasks may wait for it.
  DatabaseWriter(Connection db, StageTimeline& timeline,
                 std::size_t queue_bytes = std::size_t{1} << 20);

  // Queues a task that holds `bytes` of data. It waits while the queue is full, which counts
  // towards the timeline's `stage`, and throws once an earlier task has failed.
  void Post(Task task, std::size_t bytes = 0, const char* stage = nullptr);

  // Holds `task` back, to be stored together with the next one that is posted.
  void DeferUntilNextPost(Task task);

  // Runs `read` after all the queued tasks, and returns its result or throws its exception.
  template <class Read>
  auto Call(const Read& read) {
    return EnqueueAndAwaitResult(read, [this](Task task) { Post(std::move(task)); });
  }

  // Runs `read` ahead of the queued tasks, whose changes it therefore does not see, and returns its
  // result.
  template <class Read>
  auto CallAheadOfQueuedTasks(const Read& read) {
    return EnqueueAndAwaitResult(read, [this](Task task) {
      ThrowUnlessQueued(tasks_.PushFrontWithoutWaiting(std::move(task)));
    });
  }

  // Lets the thread commit what was posted so far, and returns at once. Before a pause in the
  // writing, that moves the wait for the disk into the pause.
  void CommitInBackground();

  // Commits all that was posted. Without this, the last transaction is rolled back.
  void Finish();

  // Commits what can be written in a moment, and closes the file. Any thread may call this, and all
  // later calls throw Interrupted.
  void Interrupt();

 private:
  template <class Read, class Enqueue>
  auto EnqueueAndAwaitResult(const Read& read, const Enqueue& enqueue) {
    using Result = std::invoke_result_t<Read, Connection&>;
    auto task = std::make_shared<std::packaged_task<Result(Connection&)>>(read);
    auto result = task->get_future();
    enqueue([task = std::move(task)](Connection& db) { (*task)(db); });
    result.wait();
    ThrowIfFailed();
    return result.get();
  }

  void RunWriterThread();
  void RunTasks(Connection& db);
  void ThrowUnlessQueued(bool queued);
  void ThrowIfFailed();

  // The thread moves the connection out of here when it starts, and closes it when it ends.
  Connection db_;
  StageTimeline& timeline_;
  BoundedQueue<Task> tasks_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<Task> deferred_tasks_;
  // A task sets this to ask for a commit after it. Only the writing thread reads or sets it.
  bool is_commit_wanted_ = false;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> interrupted_ = false;
  std::promise<void> closed_promise_;
  std::shared_future<void> closed_future_ = closed_promise_.get_future();
  WorkerThreads thread_;
};

}  // namespace tiepoint
