#pragma once

#include <string>
#include <string_view>

namespace tiepoint {

// All pairs of a small collection; else order, position and appearance together.
constexpr std::string_view kAutoPairs = "auto";
// No pairs but those that a list names.
constexpr std::string_view kListedPairs = "list";

struct PairingOptions {
  std::string pairs{kAutoPairs};  // One of those, or a rule's name.
  int overlap = 10;               // By order, each image meets this many of those that follow it,
  bool power_of_two = false;      // and those 1, 2, 4... places on, for as many doublings.
  bool loop_closure = true;
  int neighbours = 10;  // By appearance. Position knows no direction, and takes twice as many.

  void Validate() const;
};

}  // namespace tiepoint
