#include "store/model_writer.h"

#include "database/migration.h"
#include "database/schema.h"

namespace tiepoint {
namespace {

template <class Write>
void CommitOneChange(const std::filesystem::path& database, const Write& write) {
  Connection db = OpenDatabase(database, DatabaseAccess::kReadWrite);
  write(db);
  db.Execute("COMMIT");
  FinishMigration(db);
}

}  // namespace

void CommitModel(const std::filesystem::path& database, const StoredModel& model,
                 const ChangedModelSettings& changed) {
  CommitOneChange(database, [&](Connection& db) {
    WriteOptions(db, changed.options);
    if (changed.known_poses) WriteKnownPoses(db, *changed.known_poses);
    WriteModel(db, model);
  });
}

void CommitWrittenModelFiles(const std::filesystem::path& database, Hash version,
                             const ModelFileHashes& files) {
  CommitOneChange(database, [&](Connection& db) { AddWrittenModelFiles(db, version, files); });
}

}  // namespace tiepoint
