#pragma once

// The commands that write a database out. They pass on nothing that is out of date, and change
// nothing in it, except that an export of the model stores that.

#include "export/export.h"
#include "report/report.h"

namespace tiepoint {

// Runs `export`. Throws, having written nothing, if the database is out of date, the format cannot
// hold it, or a file is in the way.
ExportSummary Export(const ExportRequest& request, Progress& progress);

// Runs `report`, in which stale pairs count as yet to be verified.
ReportSummary WriteReport(const ReportRequest& request, Progress& progress);

}  // namespace tiepoint
