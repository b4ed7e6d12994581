#pragma once

// Turns each command's result into one JSON object.

#include <string>

#include "export/export.h"
#include "pipeline/commands/summary.h"
#include "pipeline/info/inspect.h"
#include "pipeline/runtime/device_choice.h"
#include "report/report.h"

namespace tiepoint {

std::string ToJson(const JobSummary& summary);
std::string ToJson(const AlignSummary& summary);
std::string ToJson(const LocalizeSummary& summary);
std::string ToJson(const DatabaseReport& report);
std::string ToJson(const ImageReport& report);
std::string ToJson(const PairReport& report);
std::string ToJson(const ExportSummary& summary);
std::string ToJson(const ReportSummary& summary);
std::string ToJson(const DeviceList& list);

std::string ErrorToJson(std::string_view message);

}  // namespace tiepoint
