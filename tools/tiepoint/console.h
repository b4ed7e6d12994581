#pragma once

#include <mutex>
#include <string>

#include "base/stopwatch.h"
#include "tiepoint/progress.h"

namespace tiepoint::cli {

// Progress on standard error. Bars are drawn only on a terminal; warnings even when quiet.
class Console final : public Progress {
 public:
  explicit Console(bool quiet);
  ~Console() override;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  void Begin(std::string_view stage, std::size_t total, std::string_view unit) override;
  void Step() override;
  void Notice(std::string_view message) override;
  void Warning(std::string_view message) override;

 private:
  void Say(std::string_view prefix, std::string_view message);
  void Draw();
  void EndLine();

  bool quiet_;
  bool draws_;
  std::mutex mutex_;
  std::string stage_;
  std::string unit_;
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  Stopwatch stage_time_;
  Stopwatch since_drawn_;
  bool line_open_ = false;
};

}  // namespace tiepoint::cli
