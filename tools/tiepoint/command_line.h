#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "export/export.h"
#include "pipeline/commands/run.h"
#include "report/report.h"

namespace tiepoint::cli {

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Action : std::uint8_t { kPrint, kJob, kExport, kReport, kInfo, kDevices };

struct Invocation {
  Action action = Action::kPrint;
  std::string text;  // To print: the help or the version.
  Request request;   // Of a job. `info` uses its database.
  ExportRequest export_request;
  ReportRequest report_request;
  std::vector<std::string> names;  // Of the images that `info` is asked about.
  bool json = false;
  bool quiet = false;
};

// `words` do not include the program's name. Throws a UsageError or an OptionError.
Invocation ParseCommandLine(const std::vector<std::string>& words);

}  // namespace tiepoint::cli
