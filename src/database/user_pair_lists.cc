#include "database/user_pair_lists.h"

#include <string>

#include "database/meta.h"

namespace tiepoint {
namespace {

std::string NameOfFileHash(std::string_view option) { return std::string(option) + "_hash"; }

UserPairList ReadUserPairList(Connection& db, std::string_view option) {
  UserPairList list;
  db.ForEach(
      R"(SELECT pair_id FROM tiepoint_pair_lists WHERE list = ?1
           AND pair_id / ?2 IN (SELECT image_id FROM images)
           AND pair_id % ?2 IN (SELECT image_id FROM images))",
      [&](QueryRow& row) { list.pairs.insert(ImagePair::FromId(row.Integer())); },
      std::string(option), kPairIdBase);
  list.file_hash = ReadMetaInteger(db, NameOfFileHash(option)).value_or(0);
  return list;
}

}  // namespace

UserPairLists ReadUserPairLists(Connection& db) {
  return {ReadUserPairList(db, kExcludePairsOption), ReadUserPairList(db, kKeepPairsOption)};
}

void WriteUserPairList(Connection& db, std::string_view option, const UserPairList& list) {
  if (list == ReadUserPairList(db, option)) return;
  const std::string name(option);
  db.Run("DELETE FROM tiepoint_pair_lists WHERE list = ?", name);
  for (const ImagePair pair : list.pairs)
    db.Run("INSERT INTO tiepoint_pair_lists VALUES (?, ?)", name, pair.Id());
  WriteMetaInteger(db, NameOfFileHash(option), list.file_hash);
}

}  // namespace tiepoint
