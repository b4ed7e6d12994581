#pragma once

// The options that steer one request and are not stored, and which stored ones each command takes.
// The command line, the library and Python all name options through these.

#include <vector>

#include "export/export.h"
#include "pipeline/options/option_table.h"
#include "pipeline/request/request.h"
#include "report/report.h"

namespace tiepoint {

// Describes one option that is not stored.
template <class AnyRequest>
struct RequestOption {
  std::string_view name;
  // This stands for the value in the help. It is empty for a switch, whose values are "true" and
  // "false".
  std::string_view value_name;
  std::string help;
  // This parses a value into the request, and throws an OptionError if it is wrong.
  std::function<void(AnyRequest&, const std::string& value)> set;
};

std::vector<RequestOption<JobRequest>> RequestOptions(Command command);
std::vector<RequestOption<AlignRequest>> AlignOptions();
std::vector<RequestOption<LocalizeRequest>> LocalizeOptions();
std::vector<RequestOption<ExportRequest>> ExportOptions();
std::vector<RequestOption<ReportRequest>> ReportOptions();

// These tell whether a command takes the stored options of this group.
bool CommandTakesOptionGroup(Command command, OptionGroup group);
inline bool AlignTakesOptionGroup(OptionGroup group) {
  return group == OptionGroup::kKnownPoses || group == OptionGroup::kAlignment;
}

// Puts options of both kinds, stored or not, into the request. Throws an OptionError if one is
// wrong, is missing, or is not the command's. The request's lists must be set by then, and are
// checked likewise.
void SetOptions(const OptionValues& options, JobRequest& request);
void SetOptions(const OptionValues& options, AlignRequest& request);
void SetOptions(const OptionValues& options, LocalizeRequest& request);
void SetOptions(const OptionValues& options, ExportRequest& request);
void SetOptions(const OptionValues& options, ReportRequest& request);

}  // namespace tiepoint
