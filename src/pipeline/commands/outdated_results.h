#pragma once

// Finds what is out of date in a database, for the commands that pass its results on.

#include "pipeline/images/photo_audit.h"
#include "store/read_model.h"
#include "tiepoint/progress.h"

namespace tiepoint {

constexpr const char* kOldReleaseResultsMessage =
    "an older Tiepoint made these results; `tiepoint run` corrects what it got wrong";

enum class OldReleaseResults : std::uint8_t { kNone, kLikelyRight, kLikelyWrong };

// Judges the pairs that release 0.1 verified, which believed a wrong EXIF focal length or a false
// edge of the view graph. Pairs that the view graph rejects are the sign of either, and so are
// uncalibrated ones between EXIF's cameras.
OldReleaseResults JudgeOldReleaseResults(const ReadModel& database);

PhotoChangeAudit AuditPhotosOf(const ReadModel& database, const std::filesystem::path& folder);

// Returns a sentence for each reason why the database's results must not be passed on. It only
// warns of an old release's results that are likely right.
std::vector<std::string> DescribeOutdatedResults(const ReadModel& database,
                                                 const std::filesystem::path& photo_folder,
                                                 Progress& progress);

}  // namespace tiepoint
