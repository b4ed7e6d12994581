#pragma once

// The command that writes a database out. It passes on nothing that is out of date, and changes
// nothing in the database, except that an export of the model stores that.

#include "export/export.h"

namespace tiepoint {

// Runs `export`. Throws, having written nothing, if the database is out of date, the format cannot
// hold it, or a file is in the way.
ExportSummary Export(const ExportRequest& request, Progress& progress);

}  // namespace tiepoint
