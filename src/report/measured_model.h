#pragma once

#include "export/model_context.h"
#include "report/contents.h"

namespace tiepoint::report {

// Adds to the contents what the database's model shows: where each image is, how each pair fits,
// and how well each piece is supported.
void AddMeasuredModel(ModelWithContext aligned, const ReadModel& database, int threads,
                      ReportContents& contents);

}  // namespace tiepoint::report
