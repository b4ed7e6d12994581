#pragma once

// The sizes and structures on which the OpenCL searches and their host must agree. This header is
// portable: see portable.h.

#ifdef __cplusplus
#include "base/portable.h"

namespace tiepoint {
#endif

// A work-group has this many work-items.
TIEPOINT_INTEGER(kClMatcherWorkGroupSize, 128);
// A work-group of a plain search, and one of a guided search, takes up to this many queries.
TIEPOINT_INTEGER(kClQueriesPerPlainGroup, 64);
TIEPOINT_INTEGER(kClQueriesPerGuidedGroup, kClMatcherWorkGroupSize);

// Where the arrays of a batch have one of a pair's two sets.
struct OpenClSetInBatch {
  int count;
  int first_descriptor;
  // Only a guided batch has the terms of the epipolar band.
  int first_band_terms;
  // Only a guide with a homography has these: the transferred bearings for the pair's first set,
  // and the points for its second.
  int first_for_homography;
};

// What one work-group searches. A row is one query's slot in the batch's list of queries, and in
// that of its results.
struct OpenClSearchTask {
  struct OpenClSetInBatch queries;
  struct OpenClSetInBatch targets;
  int first_row;
  int row_count;
  // This is 0 unless the pair's guide has a homography.
  float max_transfer_error_px;
};

#ifdef __cplusplus
}  // namespace tiepoint
#endif
