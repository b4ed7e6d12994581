#include "database/features.h"

#include <fmt/format.h>

namespace tiepoint {
namespace {

// COLMAP's codes.
constexpr int kSiftCode = 0;
constexpr int kUndefinedCode = -1;

using SurfValues = decltype(SurfDescriptor::values);

template <class Values>
void WriteRows(Connection& db, ImageId id, const std::vector<Values>& rows, int code) {
  if (!db.HasColumn("descriptors", "type")) {
    return db.Run("REPLACE INTO descriptors (image_id, rows, cols, data) VALUES (?, ?, ?, ?)", id,
                  rows.size(), sizeof(Values), AsBlob(rows));
  }
  db.Run("REPLACE INTO descriptors (image_id, rows, cols, data, type) VALUES (?, ?, ?, ?, ?)", id,
         rows.size(), sizeof(Values), AsBlob(rows), code);
}

void WriteDescriptors(Connection& db, ImageId id, const std::vector<SiftDescriptor>& descriptors) {
  WriteRows(db, id, descriptors, kSiftCode);
  db.Run("DELETE FROM tiepoint_laplacians WHERE image_id = ?", id);
}

void WriteDescriptors(Connection& db, ImageId id, const std::vector<SurfDescriptor>& descriptors) {
  std::vector<SurfValues> rows;
  std::vector<std::int8_t> signs;
  for (const SurfDescriptor& descriptor : descriptors) {
    rows.push_back(descriptor.values);
    signs.push_back(descriptor.laplacian_sign);
  }
  WriteRows(db, id, rows, kUndefinedCode);
  db.Run("REPLACE INTO tiepoint_laplacians (image_id, signs) VALUES (?, ?)", id, AsBlob(signs));
}

std::optional<Descriptors> SurfFrom(std::int64_t count, Blob data, Blob sign_data) {
  const auto rows = FromBlob<SurfValues>(data, count);
  const auto signs = FromBlob<std::int8_t>(sign_data, count);
  if (!rows || !signs) return std::nullopt;
  std::vector<SurfDescriptor> descriptors(count);
  for (std::int64_t i = 0; i < count; ++i) descriptors[i] = {(*rows)[i], (*signs)[i]};
  return descriptors;
}

}  // namespace

void WriteFeatures(Connection& db, ImageId id, const KeypointBlob& keypoints,
                   const Descriptors& descriptors) {
  db.Run("REPLACE INTO keypoints (image_id, rows, cols, data) VALUES (?, ?, ?, ?)", id,
         keypoints.rows(), keypoints.columns, AsBlob(keypoints.values));
  std::visit([&](const auto& rows) { WriteDescriptors(db, id, rows); }, descriptors);
}

KeypointBlob ReadKeypoints(Connection& db, ImageId id) {
  KeypointBlob keypoints;
  db.ForEach(
      "SELECT rows, cols, data FROM keypoints WHERE image_id = ? AND rows != 0",
      [&](Row& row) {
        const std::int64_t rows = row.As<int>();
        const int columns = row.As<int>();
        auto values = FromBlob<float>(row.Bytes(), rows * columns);
        if (!values || (columns != 2 && columns != 4 && columns != 6)) {
          db.Fail(fmt::format("the keypoints of image {} are damaged", id));
        }
        keypoints = {columns, std::move(*values)};
      },
      id);
  return keypoints;
}

Descriptors ReadDescriptors(Connection& db, ImageId id) {
  Descriptors descriptors;
  db.ForEach(
      R"(SELECT rows, cols, tiepoint_laplacians.image_id NOT NULL, data, signs
         FROM descriptors LEFT JOIN tiepoint_laplacians USING (image_id) WHERE image_id = ?)",
      [&](Row& row) {
        const std::int64_t rows = row.As<int>();
        const std::int64_t columns = row.As<int>();
        const bool surf = row.As<bool>() && columns == kSurfSize;
        const Blob data = row.Bytes();
        const bool is_whole = std::cmp_equal(data.size(), rows * columns);
        if (is_whole && !surf && columns != kSiftSize) return;
        std::optional<Descriptors> read =
            surf ? SurfFrom(rows, data, row.Bytes()) : FromBlob<SiftDescriptor>(data, rows);
        if (!read || !is_whole) db.Fail(fmt::format("the descriptors of image {} are damaged", id));
        descriptors = std::move(*read);
      },
      id);
  return descriptors;
}

}  // namespace tiepoint
