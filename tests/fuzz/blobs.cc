// Fuzzes the readers of a database's blobs. The input's first byte picks a table, the next two give
// the row's integer columns, such as its counts of rows and columns, and the rest is the blob.

#include "database/features.h"
#include "database/pair_geometry.h"
#include "database/positions.h"
#include "database/published_geometry.h"
#include "database/schema.h"
#include "entry.h"
#include "scratch.h"
#include "store/catalog.h"

void tiepoint::Feed(std::string_view bytes) {
  static Connection db = OpenDatabase(Scratch() / "scene.db", DatabaseAccess::kCreate);
  if (bytes.size() < 3) return;
  const auto count = [&](int at) {
    const auto byte = static_cast<std::uint8_t>(bytes[at]);
    return byte <= 192 ? std::int64_t{byte}
                       : static_cast<std::int64_t>(~std::uint64_t{0} / 3 << (byte - 192));
  };
  const Blob blob = AsBlob(bytes.substr(3));
  const auto put = [&](const char* sql) { db.Run(sql, count(1), count(2), blob); };
  switch (static_cast<std::uint8_t>(bytes[0]) % 6) {
    case 0:
      put("REPLACE INTO keypoints VALUES (1, ?, ?, ?)");
      ToKeypoints(ReadKeypoints(db, 1));
      break;
    case 1:
      put("REPLACE INTO descriptors VALUES (1, ?, ?, ?, 0)");
      put("REPLACE INTO tiepoint_laplacians VALUES (1, substr(?3, 1, ?1 + ?2 % 2))");
      ReadDescriptors(db, 1);
      break;
    case 2:
      put("REPLACE INTO matches VALUES (2147483649, ?, ?, ?)");
      ReadMatches(db, {1, 2});
      break;
    case 3:
      put("REPLACE INTO two_view_geometries VALUES (2147483649, ?1, 2, ?3, ?2, ?3, ?3, ?3, ?3, "
          "substr(?3, 9))");
      ReadPublishedGeometry(db, {1, 2});
      put("REPLACE INTO tiepoint_verified VALUES (2147483649, ?1, ?2, ?3, ?3, ?3, ?3, "
          "substr(?3, 9), ?3, ?3)");
      ReadVerifiedPoses(db);
      ReadVerifiedGeometry(db, {1, 2});
      break;
    case 4:
      put("REPLACE INTO cameras VALUES (1, ?1, ?2, ?2, ?3, 1)");
      ReadCatalog(db).ImagesWithFeatures();
      break;
    default:
      put("REPLACE INTO pose_priors VALUES (1, ?3, ?1, ?3, ?3, ?2, 1, 0, 1)");
      ReadPosition(db, 1);
  }
}
