#include <algorithm>
#include <iostream>

#include "console.h"
#include "program.h"
#include "real_colmap.h"
#include "translate.h"

int main(int argc, char** argv) try {
  using namespace tiepoint::cli;
  const std::string_view name = argc > 1 ? argv[1] : "";
  const auto command = std::ranges::find(ColmapCommands(), name, &ColmapCommand::name);
  if (command == ColmapCommands().end()) BecomeRealColmap(argv);
  Console console(false);
  const ExitStatus status =
      RunProgram([&] { return Translate(*command, {argv + 2, argv + argc}, console); }, false);
  // COLMAP has one status for failure, and skipping a photo is none.
  return status == kDone || status == kSkippedInputs ? kDone : kFailed;
} catch (const std::exception& error) {
  std::cerr << "tiepoint: error: " << error.what() << '\n';
  return tiepoint::cli::kFailed;
}
