#pragma once

// Each result as text for people, and as one JSON object for programs.

#include <string>

#include "export/export.h"
#include "pipeline/inspect.h"
#include "pipeline/run.h"

namespace tiepoint::cli {

std::string ToText(const Summary& summary);
std::string ToText(const DatabaseReport& report);
std::string ToText(const ImageReport& report);
std::string ToText(const PairReport& report);
std::string ToText(const ExportSummary& summary);
std::string ToText(const DeviceList& list);

std::string ToJson(const Summary& summary);
std::string ToJson(const DatabaseReport& report);
std::string ToJson(const ImageReport& report);
std::string ToJson(const PairReport& report);
std::string ToJson(const ExportSummary& summary);
std::string ToJson(const DeviceList& list);

std::string ErrorToJson(std::string_view message);

}  // namespace tiepoint::cli
