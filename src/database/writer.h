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
  DatabaseWriter(Connection db, Timeline& timeline);

  // Waits while too many `bytes` are queued. Throws once an earlier task has failed.
  // The wait counts towards `stage`.
  void Post(Task task, std::size_t bytes = 0, const char* stage = nullptr);

  // Runs `read` after all that was posted, and returns its result or throws its exception.
  template <class Read>
  auto Call(const Read& read) {
    using Result = std::invoke_result_t<Read, Connection&>;
    auto task = std::make_shared<std::packaged_task<Result(Connection&)>>(read);
    auto result = task->get_future();
    Post([task = std::move(task)](Connection& db) { (*task)(db); });
    result.wait();
    ThrowIfFailed();
    return result.get();
  }

  // Commits all that was posted. Without this, the last transaction is rolled back.
  void Finish();

 private:
  void Work();
  void ThrowIfFailed();

  Connection db_;
  Timeline& timeline_;
  BoundedQueue<Task> tasks_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  Workers thread_;
};

}  // namespace tiepoint
