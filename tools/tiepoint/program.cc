#include "program.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "base/multiline_error.h"
#include "console.h"
#include "pipeline/commands/align.h"
#include "pipeline/commands/export_command.h"
#include "pipeline/commands/json.h"
#include "pipeline/commands/localize.h"
#include "pipeline/commands/report_command.h"
#include "stop_signals.h"
#include "text_output.h"
#include "tiepoint/error.h"

namespace tiepoint::cli {
namespace {

template <class Result>
void PrintAsTextOrJson(const ParsedCommandLine& invocation, const Result& result) {
  std::cout << (invocation.json ? ToJson(result) : ToText(result));
}

void ReportError(const std::exception& error, bool json) {
  std::cerr << "tiepoint: error: " << PrintableMessage(error) << '\n';
  if (json) std::cout << ErrorToJson(error.what()) << std::flush;
}

// Calls StopOnSignals() so that `message` is reported as the error when a signal arrives.
std::stop_token StopOnSignalsWithMessage(const char* message, bool json) {
  return StopOnSignals([=] {
    // On a terminal, the cursor may be at the end of a progress bar.
    if (isatty(STDERR_FILENO) != 0) std::cerr << '\n';
    ReportError(Error(message), json);
  });
}

ExitStatus RunJob(ParsedCommandLine invocation) {
  invocation.request.stop = StopOnSignalsWithMessage(
      "interrupted; finished work is kept, and the same command goes on from there",
      invocation.json);
  ConsoleProgress console(invocation.quiet);
  const JobSummary summary = Run(invocation.request, console);
  if (invocation.json || !invocation.quiet) PrintAsTextOrJson(invocation, summary);
  if (invocation.names_next_command && !invocation.json && !invocation.quiet)
    std::cout << NextCommandAfterRun(invocation.request.database);
  return summary.work.skipped.empty() ? kDone : kSkippedInputs;
}

// Runs `align`, `export` or `report`, whichever `write` does, and prints its summary.
template <class FileRequest, class Write>
void RunCommandThatWritesFiles(const ParsedCommandLine& invocation, FileRequest request,
                               const Write& write) {
  request.stop = StopOnSignalsWithMessage("interrupted; run the command again", invocation.json);
  ConsoleProgress console(invocation.quiet);
  const auto summary = write(request, console);
  if (invocation.json || !invocation.quiet) PrintAsTextOrJson(invocation, summary);
}

// The poses are the command's result, and so even --quiet prints them.
ExitStatus RunLocalize(ParsedCommandLine invocation) {
  invocation.localize_request.stop = StopOnSignalsWithMessage("interrupted", invocation.json);
  ConsoleProgress console(invocation.quiet);
  const LocalizeSummary summary = LocalizePhotos(invocation.localize_request, console);
  PrintAsTextOrJson(invocation, summary);
  const auto was_read = [](const LocalizedPhoto& photo) { return photo.result.has_value(); };
  return std::ranges::all_of(summary.photos, was_read) ? kDone : kSkippedInputs;
}

void PrintDatabaseInfo(const ParsedCommandLine& invocation) {
  std::visit([&](const auto& report) { PrintAsTextOrJson(invocation, report); },
             InspectDatabase(invocation.request.database, invocation.image_names));
}

ExitStatus RunParsedCommand(const ParsedCommandLine& invocation) {
  switch (invocation.action) {
    case ProgramAction::kJob:
      return RunJob(invocation);
    case ProgramAction::kAlign:
      RunCommandThatWritesFiles(invocation, invocation.align_request, Align);
      break;
    case ProgramAction::kLocalize:
      return RunLocalize(invocation);
    case ProgramAction::kExport:
      RunCommandThatWritesFiles(invocation, invocation.export_request, Export);
      break;
    case ProgramAction::kReport:
      RunCommandThatWritesFiles(invocation, invocation.report_request, Report);
      break;
    case ProgramAction::kInfo:
      PrintDatabaseInfo(invocation);
      break;
    case ProgramAction::kDevices:
      PrintAsTextOrJson(invocation, ListDevices());
      break;
    case ProgramAction::kPrint:
      std::cout << invocation.text;
      break;
  }
  return kDone;
}

}  // namespace

ExitStatus RunProgram(const std::function<ParsedCommandLine()>& parse, bool errors_as_json) {
  // CUDA opens eight hardware queues by default. Each takes time to set up and to tear down, and
  // two are enough to keep the GPU busy.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", /*replace=*/0);
  // With this signal ignored, exceeding a limit on file size is a write error, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  const auto report = [&](const std::exception& error, ExitStatus status) {
    ReportError(error, errors_as_json);
    return status;
  };
  try {
    const ExitStatus status = RunParsedCommand(parse());
    return std::cout.flush() ? status : report(Error("cannot write to standard output"), kFailed);
  } catch (const Interrupted&) {
    // The thread that received the signal reports the interruption and ends the process.
    while (true) pause();
  } catch (const UsageError& error) {
    return report(error, kWrongUsage);
  } catch (const OptionError& error) {
    return report(Error(std::string("--") + error.what()), kWrongUsage);
  } catch (const std::bad_alloc&) {
    return report(Error("out of memory"), kFailed);
  } catch (const std::exception& error) {
    return report(error, kFailed);
  }
}

}  // namespace tiepoint::cli
