#pragma once

#include "report/report.h"

namespace tiepoint {

// Runs `report`, in which stale pairs count as yet to be verified. It aligns the photos unless the
// database holds their current model, and changes nothing in the database.
ReportSummary Report(const ReportRequest& request, Progress& progress);

}  // namespace tiepoint
