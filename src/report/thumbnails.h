#pragma once

#include <span>
#include <stop_token>

#include "report/contents.h"
#include "report/report.h"
#include "tiepoint/progress.h"

namespace tiepoint::report {

// Gives each of the chosen images a thumbnail of at most `max_bytes`, with its masked pixels
// painted grey. Warns of the photos that cannot be used.
void AddThumbnails(std::span<const std::size_t> chosen, const ReportInput& input,
                   std::size_t max_bytes, Progress& progress, const std::stop_token& stop,
                   ReportContents& contents);

}  // namespace tiepoint::report
