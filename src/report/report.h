#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "export/model_context.h"
#include "store/read_model.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// The arguments of the `report` command.
struct ReportRequest {
  std::filesystem::path database;
  // This is the page's file. If it is empty, no page is written.
  std::filesystem::path out;
  // If this is set, it replaces the photo folder that the database names.
  std::optional<std::filesystem::path> photos = {};
  // If this is true, the page may replace any file, and not only an unchanged earlier report.
  bool force = false;
  // The value 0 means every core.
  int threads = 0;
  std::stop_token stop = {};
};

// A photo that is not in the model, is barely held there, or adds nothing to it.
struct WeakPhoto {
  std::string name;
  // This is the category of the fault in a word or two, such as "blurred".
  std::string cause;
  // This is a clause that gives the evidence for this photo, such as "it has no features".
  std::string detail;
};

// A verified pair that disagrees with the other evidence.
struct ConflictingPair {
  // This is an index into ReportContents::pairs.
  std::size_t pair = 0;
  // The names are in natural order.
  std::string first;
  std::string second;
  // This is "disputed", "mismatched", "contradicted" or "look-alike".
  std::string cause;
  // This is a clause that explains the cause.
  std::string detail;
  int inliers = 0;
  // A resolved conflict casts no doubt on the model.
  bool is_resolved = false;
};

// The size and the error of a model, over all its pieces.
struct ModelFigures {
  std::size_t placed = 0;
  std::size_t points = 0;
  // This is the mean of the points' mean reprojection errors, and is empty if there are no points.
  std::optional<double> mean_error_px = {};
};

// What aligning the photos has shown. See docs/report.md.
struct ReconstructionVerdict {
  // Appends a sentence to the advice, unless it is there already.
  void AddAdvice(std::string_view sentence) {
    if (std::ranges::count(advice, sentence) == 0) advice.emplace_back(sentence);
  }

  // This is "good", "doubtful" or "bad".
  std::string outlook;
  std::string headline;
  // The unresolved conflicts come first.
  std::vector<ConflictingPair> conflicts;
  // This is empty if the photos were not aligned.
  std::optional<ModelFigures> model;
  // These are the numbers of photos in the model's pieces, largest first.
  std::vector<std::size_t> piece_sizes;
  // This tells whether COLMAP's incremental mapper is likely to find an initial pair. It is empty
  // if no photo is placed.
  std::optional<bool> colmap_starts;
  // Each of these is a sentence on what was reconstructed, which asks nothing of the user.
  std::vector<std::string> notes;
  std::vector<WeakPhoto> weak_photos;
  // Each of these tells the user one thing to try.
  std::vector<std::string> advice;
};

// What the `report` command prints, besides writing the page.
struct ReportSummary {
  std::size_t images = 0;
  std::size_t pairs_verified = 0;
  ReconstructionVerdict verdict;
};

// What a report is made from, besides the database.
struct ReportInput {
  std::filesystem::path photos;
  // These are the mask files of the images whose photos and masks have not changed since the last
  // job.
  std::map<ImageId, std::filesystem::path> masks;
  // This counts the images whose photos have changed or gone since the last job.
  std::size_t outdated_images = 0;
  int threads = 1;
  // This returns the database's model, or nothing if it cannot be aligned. It is called at most
  // once, and only for a database whose matching has finished.
  std::function<std::optional<ModelWithContext>()> align;
};

// Returns the verdict, and writes the report as one self-contained HTML file if the request names
// one. A failure leaves no part of the file behind.
ReportSummary MakeReport(const ReportRequest& request, const ReadModel& database,
                         const ReportInput& input, Progress& progress);

}  // namespace tiepoint
