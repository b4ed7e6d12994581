#include "database/backgrounds.h"

#include <utility>

#include "database/meta.h"

namespace tiepoint {

BackgroundRecord MakeBackgroundRecord(Hash keypoints_hash,
                                      std::vector<std::uint8_t> is_on_background) {
  const Hash hash = HashOf(keypoints_hash, is_on_background);
  return {keypoints_hash, std::move(is_on_background), hash};
}

BackgroundsByImage ReadBackgrounds(Connection& db) {
  BackgroundsByImage backgrounds;
  db.ForEach(
      R"(SELECT image_id, keypoints_hash, flags
                FROM tiepoint_backgrounds JOIN images USING (image_id))",
      [&](QueryRow& row) {
        const ImageId id = row.Integer();
        const auto keypoints_hash = row.As<Hash>();
        backgrounds[id] = MakeBackgroundRecord(
            keypoints_hash,
            FromBlob<std::uint8_t>(row.Bytes()).value_or(std::vector<std::uint8_t>()));
      });
  return backgrounds;
}

void WriteBackgrounds(Connection& db, const BackgroundsByImage& backgrounds, Hash digest) {
  db.Execute("DELETE FROM tiepoint_backgrounds");
  for (const auto& [id, record] : backgrounds) {
    db.Run("INSERT INTO tiepoint_backgrounds (image_id, keypoints_hash, flags) VALUES (?, ?, ?)",
           id, record.keypoints_hash, AsBlob(record.is_on_background));
  }
  WriteMetaInteger(db, "backgrounds_digest", digest);
}

std::optional<Hash> ReadBackgroundsDigest(Connection& db) {
  return ReadMetaInteger(db, "backgrounds_digest");
}

}  // namespace tiepoint
