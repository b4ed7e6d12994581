#pragma once

#include <cstddef>
#include <string_view>

#include "tiepoint/api.h"

namespace tiepoint {

// Hears how a job is going. Calls may come from several threads at once.
class TIEPOINT_API Progress {
 public:
  virtual ~Progress() = default;

  // A stage with `total` steps of one `unit` begins, and the one before it is over.
  virtual void Begin(std::string_view /*stage*/, std::size_t /*total*/, std::string_view /*unit*/) {
  }
  virtual void Step() {}
  virtual void Notice(std::string_view /*message*/) {}
  virtual void Warning(std::string_view /*message*/) {}
};

}  // namespace tiepoint
