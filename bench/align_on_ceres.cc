// Runs `tiepoint align --restart --force --json` with Ceres for bundle adjustment, as the peer of
// Tiepoint's own solver. It stores its model in the database, so give it a copy.

#include <iostream>

#include "peers/ceres_adjuster.h"
#include "pipeline/commands/align.h"
#include "pipeline/commands/json.h"

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: tiepoint-align-on-ceres DATABASE DIR\n";
    return 2;
  }
  tiepoint::Progress silence;
  const tiepoint::AlignRequest request{
      .database = argv[1], .out = argv[2], .restart = true, .force = true};
  std::cout << ToJson(AlignWithAdjuster(request, silence, tiepoint::AdjustBundleWithCeres));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "tiepoint-align-on-ceres: error: " << error.what() << '\n';
  return 1;
}
