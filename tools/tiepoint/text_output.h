#pragma once

// Formats each command's result as the text that the program prints without `--json`.

#include <string>

#include "export/export.h"
#include "pipeline/commands/run.h"
#include "pipeline/info/inspect.h"
#include "pipeline/runtime/device_choice.h"
#include "report/report.h"

namespace tiepoint::cli {

std::string ToText(const JobSummary& summary);
std::string ToText(const AlignSummary& summary);
std::string ToText(const LocalizeSummary& summary);
std::string ToText(const DatabaseReport& report);
std::string ToText(const ImageReport& report);
std::string ToText(const PairReport& report);
std::string ToText(const ExportSummary& summary);
std::string ToText(const ReportSummary& summary);
std::string ToText(const DeviceList& list);

// Returns the line that follows the summary of `run`, with a command that a shell can take as it
// is.
std::string NextCommandAfterRun(const std::filesystem::path& database);

}  // namespace tiepoint::cli
