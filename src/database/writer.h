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

  // Its time goes to the stage "write".
  DatabaseWriter(Connection db, Timeline& timeline, std::size_t queue_bytes = std::size_t{1} << 20);

  // Waits while too many `bytes` are queued. Throws once an earlier task has failed.
  // The wait counts towards `stage`.
  void Post(Task task, std::size_t bytes = 0, const char* stage = nullptr);

  // Holds `task` back, to be stored together with the next one that is posted.
  void PostWithNext(Task task);

  // A read's place among the tasks that are still queued.
  enum class Turn : std::uint8_t { kLast, kFirst };

  // Runs `read`, and returns its result or throws its exception.
  template <class Read>
  auto Call(const Read& read, Turn turn = Turn::kLast) {
    using Result = std::invoke_result_t<Read, Connection&>;
    auto task = std::make_shared<std::packaged_task<Result(Connection&)>>(read);
    auto result = task->get_future();
    Task call = [task = std::move(task)](Connection& db) { (*task)(db); };
    turn == Turn::kLast ? Post(std::move(call)) : RequireQueued(tasks_.PushFirst(std::move(call)));
    result.wait();
    ThrowIfFailed();
    return result.get();
  }

  // Commits all that was posted. Without this, the last transaction is rolled back.
  void Finish();

  // From any thread. Commits what can be written in a moment, and closes the file. All later calls
  // throw Interrupted.
  void Interrupt();

 private:
  void Work();
  void RunTasks(Connection& db);
  void RequireQueued(bool queued);
  void ThrowIfFailed();

  Connection db_;  // Until its thread takes it.
  Timeline& timeline_;
  BoundedQueue<Task> tasks_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<Task> held_back_;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> interrupted_ = false;
  std::promise<void> closing_;
  std::shared_future<void> closed_ = closing_.get_future();
  Workers thread_;
};

}  // namespace tiepoint
