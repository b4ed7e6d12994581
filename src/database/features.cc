// The elements of descriptors go into COLMAP's table `descriptors`, and their signs, if the feature
// type has any, into `tiepoint_laplacians`.
//
// Two tags say which type stored descriptors have. A row of signs is Tiepoint's own. The column
// `descriptors.type` is COLMAP 4's, and earlier versions lack it. Where there are signs they
// decide, because COLMAP 4 tags everything as SIFT when it adds that column to an older database.
// Where there is neither tag, the width decides. It always does for learned descriptors, whose
// width no other program uses.

#include "database/features.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/feature_types.h"

namespace tiepoint {
namespace {

bool HasDescriptorTypeColumn(const Connection& db) { return db.HasColumn("descriptors", "type"); }

std::optional<FeatureType> IdentifyFeatureType(std::int64_t width, bool has_signs,
                                               std::optional<std::int64_t> colmap_descriptor_type) {
  if (width == kLearnedSize) return FeatureType::kLearned;
  for (const FeatureTypeInfo& info : kFeatureTypes) {
    const DescriptorLayout& layout = LayoutOf(info.type);
    const bool tag_agrees =
        layout.has_sign
            ? has_signs
            : !colmap_descriptor_type || colmap_descriptor_type == info.colmap_descriptor_type;
    if (tag_agrees && width == layout.width) return info.type;
  }
  return std::nullopt;
}

// Returns the descriptor type and count of each image whose id is from `first` to `last`.
std::map<ImageId, DescriptorTypeAndCount> ReadDescriptorTypesAndCountsInIdRange(Connection& db,
                                                                                ImageId first,
                                                                                ImageId last) {
  // Reading `type` can be slow: the column follows the large descriptor blob, and SQLite must read
  // past that blob unless the value is 0 or 1, which it keeps in the row's header. An image with a
  // row of Laplacian signs is identified by that row, so the query skips its `type`.
  static constexpr const char* kWithType = R"(
    SELECT image_id, rows, cols, tiepoint_laplacians.image_id NOT NULL,
      CASE WHEN tiepoint_laplacians.image_id IS NULL THEN type END
    FROM descriptors LEFT JOIN tiepoint_laplacians USING (image_id) WHERE image_id BETWEEN ? AND ?)";
  static constexpr const char* kWithoutType = R"(
    SELECT image_id, rows, cols, tiepoint_laplacians.image_id NOT NULL, NULL
    FROM descriptors LEFT JOIN tiepoint_laplacians USING (image_id) WHERE image_id BETWEEN ? AND ?)";
  std::map<ImageId, DescriptorTypeAndCount> types_and_counts;
  db.ForEach(
      HasDescriptorTypeColumn(db) ? kWithType : kWithoutType,
      [&](QueryRow& row) {
        const ImageId id = row.Integer();
        const int count = row.As<int>();
        const std::int64_t width = row.Integer();
        const bool has_signs = row.As<bool>();
        if (const auto type = IdentifyFeatureType(width, has_signs, row.Optional<std::int64_t>())) {
          types_and_counts.emplace(id, DescriptorTypeAndCount{*type, count});
        }
      },
      first, last);
  return types_and_counts;
}

// Replaces the image's row in COLMAP's table.
void WriteColmapDescriptorRow(Connection& db, ImageId id, const Descriptors& descriptors,
                              Blob elements) {
  const int width = descriptors.layout().width;
  if (HasDescriptorTypeColumn(db)) {
    db.Run("REPLACE INTO descriptors (image_id, rows, cols, data, type) VALUES (?, ?, ?, ?, ?)", id,
           descriptors.size(), width, elements, InfoOf(descriptors.type()).colmap_descriptor_type);
  } else {
    db.Run("REPLACE INTO descriptors (image_id, rows, cols, data) VALUES (?, ?, ?, ?)", id,
           descriptors.size(), width, elements);
  }
}

void WriteDescriptors(Connection& db, ImageId id, const Descriptors& descriptors) {
  if (!descriptors.layout().has_sign) {
    WriteColmapDescriptorRow(db, id, descriptors, AsBlob(descriptors.bytes()));
    db.Run("DELETE FROM tiepoint_laplacians WHERE image_id = ?", id);
    return;
  }
  const std::size_t width = descriptors.layout().width;
  std::vector<std::uint8_t> elements(descriptors.size() * width);
  std::vector<std::uint8_t> signs(descriptors.size());
  for (std::size_t i = 0; i < signs.size(); ++i) {
    const std::span<const std::uint8_t> row = descriptors.row(i);
    std::memcpy(&elements[i * width], row.data(), width);
    signs[i] = row.back();
  }
  WriteColmapDescriptorRow(db, id, descriptors, AsBlob(elements));
  db.Run("REPLACE INTO tiepoint_laplacians (image_id, signs) VALUES (?, ?)", id, AsBlob(signs));
}

// Puts stored elements and signs together again. Their sizes must agree with the type and count.
Descriptors DescriptorsFromElementsAndSigns(DescriptorTypeAndCount type_and_count, Blob elements,
                                            Blob signs) {
  Descriptors descriptors(type_and_count.type, type_and_count.count);
  const std::size_t width = descriptors.layout().width;
  std::byte* out = std::as_writable_bytes(descriptors.bytes()).data();
  if (!descriptors.layout().has_sign) {
    std::ranges::copy(elements, out);
    return descriptors;
  }
  for (std::size_t i = 0; i < signs.size(); ++i) {
    out = std::copy_n(&elements[i * width], width, out);
    *out++ = signs[i];
  }
  return descriptors;
}

}  // namespace

void WriteFeatures(Connection& db, ImageId id, const KeypointBlob& keypoints,
                   const Descriptors& descriptors) {
  db.Run("REPLACE INTO keypoints (image_id, rows, cols, data) VALUES (?, ?, ?, ?)", id,
         keypoints.rows(), keypoints.columns, AsBlob(keypoints.values));
  WriteDescriptors(db, id, descriptors);
}

KeypointBlob ReadKeypoints(Connection& db, ImageId id) {
  KeypointBlob keypoints;
  db.ForEach(
      "SELECT rows, cols, data FROM keypoints WHERE image_id = ? AND rows != 0",
      [&](QueryRow& row) {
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
  const std::map<ImageId, DescriptorTypeAndCount> types_and_counts =
      ReadDescriptorTypesAndCountsInIdRange(db, id, id);
  const DescriptorTypeAndCount* type_and_count =
      types_and_counts.empty() ? nullptr : &types_and_counts.begin()->second;
  const bool needs_signs = type_and_count != nullptr && LayoutOf(type_and_count->type).has_sign;
  Descriptors descriptors;
  db.ForEach(
      R"(SELECT rows, cols, data, signs
         FROM descriptors LEFT JOIN tiepoint_laplacians USING (image_id) WHERE image_id = ?)",
      [&](QueryRow& row) {
        const std::int64_t rows = row.As<int>();
        const std::int64_t columns = row.As<int>();
        const Blob elements = row.Bytes();
        const Blob signs = row.Bytes();
        if (std::cmp_not_equal(elements.size(), rows * columns) ||
            (needs_signs && std::cmp_not_equal(signs.size(), rows))) {
          db.Fail(fmt::format("the descriptors of image {} are damaged", id));
        }
        if (type_and_count != nullptr)
          descriptors = DescriptorsFromElementsAndSigns(*type_and_count, elements, signs);
      },
      id);
  return descriptors;
}

std::map<ImageId, DescriptorTypeAndCount> ReadDescriptorTypesAndCounts(Connection& db) {
  using Limits = std::numeric_limits<ImageId>;
  return ReadDescriptorTypesAndCountsInIdRange(db, Limits::min(), Limits::max());
}

}  // namespace tiepoint
