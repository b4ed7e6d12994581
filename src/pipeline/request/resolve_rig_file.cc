#include "pipeline/request/resolve_rig_file.h"

#include "base/fail.h"
#include "base/text.h"
#include "base/text_file.h"
#include "database/frames.h"
#include "database/rigs.h"

namespace tiepoint {

RigFile ResolveAndStoreRigFile(const JobRequest& request, const CameraOptions& options,
                               Progress& progress, Connection& db) {
  if (options.rig_file.empty()) {
    WriteRigFileCopy(db, "");
    return {};
  }
  if (!HasRigFrameTables(db))
    db.Fail("--rig needs the tables for rigs, which COLMAP has from 3.12 on; start a new database");
  const std::string title = options.rig_file.string();
  const std::string copy = ReadRigFileCopy(db);
  std::error_code unreachable;
  if (!request.options.contains("rig") && !copy.empty() &&
      !std::filesystem::exists(options.rig_file, unreachable)) {
    progress.Notice(fmt::format("{} is gone, so the database's copy of the rigs is used", title));
    return ParseRigFile(copy, title);
  }
  RigFile file = ParseRigFile(ReadTextFile(options.rig_file, kMaxRigFileBytes), title);
  for (const std::string& key : file.unknown_keys)
    progress.Warning(
        fmt::format("{}: the key \"{}\" is unknown, and ignored", title, ShortenedForMessage(key)));
  WriteRigFileCopy(db, ToJson(file));
  return file;
}

}  // namespace tiepoint
