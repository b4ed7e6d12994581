// Exports the coloured points of the model's largest piece as one binary PLY file.

#include "export/formats/format.h"
#include "export/point_cloud.h"

namespace tiepoint::exports {
namespace {

void CheckPlyLimits(const ExportSource& /*source*/, ExportLimitChecker& limits) {
  limits.RequireOutputIsNoFolder("PLY file");
}

ShellCommands WritePly(ExportSource& source, StagedOutput& out) {
  const ModelPiece& piece = source.request.model->model.pieces.front();
  const bool needs_doubles = OriginForFloats(piece) != std::array<double, 3>{};
  out.Write(source.request.out.filename(), [&](OutputFileWriter& file) {
    WritePointCloud(piece.points, needs_doubles ? PlyLayout::kDoubles : PlyLayout::kFloats, file);
  });
  return {};
}

}  // namespace

extern const ExportFormat kPlyExport{.name = "ply",
                                     .check = CheckPlyLimits,
                                     .write = WritePly,
                                     .output_is_single_file = true,
                                     .needs_photos = false,
                                     .needs_model = true};

}  // namespace tiepoint::exports
