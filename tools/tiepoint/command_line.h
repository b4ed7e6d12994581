#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "export/export.h"
#include "pipeline/commands/run.h"
#include "report/report.h"

namespace tiepoint::cli {

// The command line or a configuration file is wrong. The program prints the message as it is.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What the program does: print a text, run a job that changes a database, or run the command
// `align`, `localize`, `export`, `report`, `info` or `devices`.
enum class ProgramAction : std::uint8_t {
  kPrint,
  kJob,
  kAlign,
  kLocalize,
  kExport,
  kReport,
  kInfo,
  kDevices
};

// A parsed command line. `action` says which of the other fields apply.
struct ParsedCommandLine {
  ProgramAction action = ProgramAction::kPrint;
  // The help or the version, which ProgramAction::kPrint prints.
  std::string text;
  // The job that ProgramAction::kJob runs. ProgramAction::kInfo uses only its database.
  JobRequest request;
  AlignRequest align_request;
  LocalizeRequest localize_request;
  ExportRequest export_request;
  ReportRequest report_request;
  // The names of the images, at most two, that `info` is asked about.
  std::vector<std::string> image_names;
  // The summary of `tiepoint run` ends with the command to give next.
  bool names_next_command = false;
  bool json = false;
  bool quiet = false;
};

// Parses the arguments that follow the program's name, and any `--config` file that they name.
// Throws a UsageError or an OptionError if they are wrong.
ParsedCommandLine ParseCommandLine(const std::vector<std::string>& words);

}  // namespace tiepoint::cli
