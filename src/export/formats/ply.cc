// Exports the coloured points of the model's largest piece as one binary PLY file.

#include "export/formats/format.h"

namespace tiepoint::exports {
namespace {

constexpr std::string_view kPlyHeader = R"(ply
format binary_little_endian 1.0
element vertex {}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
)";

void CheckPlyLimits(const ExportSource& source, ExportLimitChecker& limits) {
  limits.RequireOutputIsNoFolder("PLY file");
  const std::size_t pieces = source.request.model->pieces.size();
  if (pieces > 1)
    limits.Warn(fmt::format("the model is in {} pieces, and only the largest is written", pieces));
}

ShellCommands WritePly(ExportSource& source, StagedOutput& out) {
  const ModelPoints& points = source.request.model->pieces.front().points;
  out.Write(source.request.out.filename(), [&](OutputFileWriter& file) {
    file.Print(kPlyHeader, points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto [x, y, z] = points.positions[i];
      file.Write(std::array{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)});
      file.Write(points.colours[i]);
    }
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
