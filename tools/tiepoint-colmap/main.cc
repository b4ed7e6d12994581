// `tiepoint-colmap` takes COLMAP's command lines. It runs extraction and matching itself, and
// mapping if it is asked to. It hands every other command to the real COLMAP.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "automatic.h"
#include "base/fail.h"
#include "base/multiline_error.h"
#include "console.h"
#include "flag_parser.h"
#include "mapper.h"
#include "program.h"
#include "real_colmap.h"
#include "translate.h"

namespace tiepoint::cli {
namespace {

auto FindColmapCommand(std::string_view name) {
  return std::ranges::find(ColmapCommands(), name, &ColmapCommand::name);
}

// Runs an extraction, matching or mapping command, and returns the status that COLMAP would: 1 for
// any failure, and 0 even if photos were skipped.
ExitStatus RunColmapCommand(const CommandLineWords& words) {
  ConsoleProgress console(/*quiet=*/false);
  const CommandLineWords flags(words.begin() + 1, words.end());
  const auto translate = [&] {
    const auto command = FindColmapCommand(words[0]);
    return command != ColmapCommands().end() ? TranslateColmapCommand(*command, flags, console)
                                             : TranslateMapperCommand(words[0], flags, console);
  };
  const ExitStatus status = RunProgram(translate, /*errors_as_json=*/false);
  return status == kDone || status == kSkippedInputs ? kDone : kFailed;
}

// Runs an extraction or matching command in a child process, and returns whether it succeeded. A
// job takes over its process's signals and GPU, and this process must still become the real COLMAP.
bool RunExtractOrMatchInChildProcess(const CommandLineWords& words) {
  const pid_t child = fork();
  if (child < 0) FailWithErrno(words[0]);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    std::_Exit(RunColmapCommand(words));
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace
}  // namespace tiepoint::cli

int main(int argc, char** argv) try {
  using namespace tiepoint::cli;
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (FindColmapCommand(name) != ColmapCommands().end() || IsMapperAnsweredByTiepoint(name))
    return RunColmapCommand({argv + 1, argv + argc});
  if (name == "automatic_reconstructor" &&
      !std::ranges::all_of(ExtractAndMatchCommandLines({argv + 2, argv + argc}),
                           RunExtractOrMatchInChildProcess)) {
    return kFailed;
  }
  ExecRealColmap(argv);
} catch (const std::exception& error) {
  std::cerr << "tiepoint: error: " << tiepoint::PrintableMessage(error) << '\n';
  return tiepoint::cli::kFailed;
}
