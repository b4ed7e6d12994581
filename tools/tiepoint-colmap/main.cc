#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "automatic.h"
#include "base/error_with_lines.h"
#include "base/fail.h"
#include "console.h"
#include "program.h"
#include "real_colmap.h"
#include "translate.h"

namespace tiepoint::cli {
namespace {

using Words = std::vector<std::string>;

auto CommandNamed(std::string_view name) {
  return std::ranges::find(ColmapCommands(), name, &ColmapCommand::name);
}

// COLMAP has one status for failure, and skipping a photo is none.
ExitStatus RunFrontEnd(const Words& words) {
  Console console(false);
  const ExitStatus status = RunProgram(
      [&] { return Translate(*CommandNamed(words[0]), {words.begin() + 1, words.end()}, console); },
      false);
  return status == kDone || status == kSkippedInputs ? kDone : kFailed;
}

// A job takes over its process's signals and GPU, which the real COLMAP needs afterwards.
bool SucceedsInChild(const Words& words) {
  const pid_t child = fork();
  if (child < 0) FailWithErrno(words[0]);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    std::_Exit(RunFrontEnd(words));
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace
}  // namespace tiepoint::cli

int main(int argc, char** argv) try {
  using namespace tiepoint::cli;
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (CommandNamed(name) != ColmapCommands().end()) return RunFrontEnd({argv + 1, argv + argc});
  if (name == "automatic_reconstructor" &&
      !std::ranges::all_of(FrontEndCommands({argv + 2, argv + argc}), SucceedsInChild)) {
    return kFailed;
  }
  BecomeRealColmap(argv);
} catch (const std::exception& error) {
  std::cerr << "tiepoint: error: " << tiepoint::PrintableMessage(error) << '\n';
  return tiepoint::cli::kFailed;
}
