#pragma once

#include <cstdint>

namespace tiepoint {

enum class PairingRule : std::uint8_t {
  kAuto,  // All pairs of a small collection; else order, position and appearance together.
  kExhaustive,
  kSequential,
  kSpatial,
  kRetrieval,
  kList,  // No pairs but those that a list names.
};

struct PairingOptions {
  PairingRule rule = PairingRule::kAuto;
  int overlap = 10;           // By order, each image meets this many of those that follow it,
  bool power_of_two = false;  // and those 1, 2, 4... places on, for as many doublings.
  bool loop_closure = true;
  int neighbours = 10;  // By appearance. Position knows no direction, and takes twice as many.

  void Validate() const;
};

}  // namespace tiepoint
