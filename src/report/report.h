#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "database/records.h"
#include "tiepoint/progress.h"

namespace tiepoint {

struct ReportRequest {
  std::filesystem::path database;
  std::filesystem::path out;
  std::optional<std::filesystem::path> photos = {};  // Instead of the stored folder.
  bool force = false;  // Replace a file that is not an earlier report.
  std::stop_token stop = {};
};

struct WeakPhoto {
  std::string name;
  std::string cause;  // A word or two, the same for all like it.
  std::string detail;
};

struct Verdict {
  std::string outlook;  // "good", "doubtful" or "bad".
  std::string headline;
  std::vector<std::size_t> pieces;  // The number of photos in each, largest first.
  std::vector<WeakPhoto> weak;
  std::vector<std::string> advice;
};

struct ReportSummary {
  std::size_t images = 0;
  std::size_t pairs_verified = 0;
  Verdict verdict;
};

// What a report is made from, besides the database's blobs.
struct ReportInput {
  Records records;
  std::filesystem::path photos;
  std::map<ImageId, std::filesystem::path> masks;  // It has those that are still as they were.
  std::size_t outdated_images = 0;                 // Their photos have changed since the last job.
};

// Writes one HTML file that needs nothing else, whole or not at all.
ReportSummary WriteReportPage(const ReportRequest& request, Connection& db,
                              const ReportInput& input, Progress& progress);

}  // namespace tiepoint
