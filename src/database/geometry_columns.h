#pragma once

// The columns in which COLMAP's table and the private ones all store a two-view geometry.

#include "database/pairs.h"

namespace tiepoint {

// Reads the next column, which is `config`.
PairKind ReadPairKindColumn(QueryRow& row);

// Reads the next two columns, which are `qvec` and `tvec`.
std::optional<RelativePose> ReadPoseColumns(QueryRow& row);

// Reads the next eight columns, which are `rows, data, config, F, E, H, qvec, tvec`.
TwoViewGeometry ReadGeometryColumns(const Connection& db, ImagePair pair, QueryRow& row);

// Runs a statement whose parameters are the pair's id, a geometry's eight columns in the order of
// ReadGeometryColumns(), and then `more`.
template <class... More>
void RunSqlWithGeometryParameters(Connection& db, const char* sql, ImagePair pair,
                                  const TwoViewGeometry& geometry, const More&... more) {
  const std::optional<RelativePose>& pose = geometry.pose;
  db.Run(sql, pair.Id(), geometry.inliers.size(), AsBlob(geometry.inliers), geometry.kind,
         AsBlob(geometry.fundamental), AsBlob(geometry.essential), AsBlob(geometry.homography),
         pose ? AsBlob(pose->rotation) : Blob(), pose ? AsBlob(pose->translation) : Blob(),
         more...);
}

}  // namespace tiepoint
