#pragma once

#include "base/sparse_model.h"
#include "base/staged_output.h"

namespace tiepoint {

// Returns zero or, if a piece lies so far from its origin that floats would blur it, as in UTM,
// whole coordinates in its middle.
std::array<double, 3> OriginForFloats(const ModelPiece& piece);

enum class PlyLayout : std::uint8_t {
  kFloats,
  kDoubles,
  // The original Gaussian splatting code demands normals, which are all zero here.
  kFloatsWithNormals,
};

// Writes the coloured points as a binary PLY file.
void WritePointCloud(const ModelPoints& points, PlyLayout layout, OutputFileWriter& file);

}  // namespace tiepoint
