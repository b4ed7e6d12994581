#include "database/geometry_columns.h"

#include <algorithm>

namespace tiepoint {
namespace {

// Reads the next column as a matrix. COLMAP 3 writes zeros for one that it did not estimate.
std::optional<Matrix3> ReadMatrixColumn(QueryRow& row) {
  const std::optional<Matrix3> matrix = row.Doubles<9>();
  return matrix == Matrix3{} ? std::nullopt : matrix;
}

}  // namespace

PairKind ReadPairKindColumn(QueryRow& row) {
  const std::int64_t id = row.Integer();
  const bool is_known = id >= 0 && id <= static_cast<int>(PairKind::kPlanarOrPanoramic);
  return is_known ? static_cast<PairKind>(id) : PairKind::kOther;
}

std::optional<RelativePose> ReadPoseColumns(QueryRow& row) {
  const auto rotation = row.Doubles<4>();
  const auto translation = row.Doubles<3>();
  if (!rotation || !translation) return std::nullopt;
  return RelativePose{*rotation, *translation};
}

TwoViewGeometry ReadGeometryColumns(const Connection& db, ImagePair pair, QueryRow& row) {
  TwoViewGeometry geometry;
  geometry.inliers = ReadMatchColumns(db, pair, row);
  geometry.kind = ReadPairKindColumn(row);
  geometry.fundamental = ReadMatrixColumn(row);
  geometry.essential = ReadMatrixColumn(row);
  geometry.homography = ReadMatrixColumn(row);
  geometry.pose = ReadPoseColumns(row);
  // COLMAP 3 writes a zero translation for a pose that it did not estimate.
  if (geometry.pose && geometry.pose->translation == RelativePose().translation &&
      geometry.kind != PairKind::kPanoramic) {
    geometry.pose.reset();
  }
  return geometry;
}

}  // namespace tiepoint
