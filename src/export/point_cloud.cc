#include "export/point_cloud.h"

#include "base/median.h"
#include "geometry/cameras/absolute_pose.h"

namespace tiepoint {
namespace {

// Floats then still resolve a hundred-thousandth of the scene.
constexpr double kMaxDistanceFromOriginPerSceneRadius = 100;

constexpr std::string_view kPlyHeader = R"(ply
format binary_little_endian 1.0
element vertex {0}
property {1} x
property {1} y
property {1} z
{2}property uchar red
property uchar green
property uchar blue
end_header
)";

}  // namespace

std::array<double, 3> OriginForFloats(const ModelPiece& piece) {
  Eigen::Vector3d middle = Eigen::Vector3d::Zero();
  for (const PlacedImage& image : piece.images)
    middle += ToCameraPose(image.pose).centre / piece.images.size();
  std::vector<double> distances;
  distances.reserve(piece.points.size());
  for (const std::array<double, 3>& position : piece.points.positions)
    distances.push_back((Eigen::Vector3d(position.data()) - middle).norm());
  if (middle.norm() <= kMaxDistanceFromOriginPerSceneRadius * MedianOrZero(std::move(distances)))
    return {};
  return {std::round(middle.x()), std::round(middle.y()), std::round(middle.z())};
}

void WritePointCloud(const ModelPoints& points, PlyLayout layout, OutputFileWriter& file) {
  const bool has_normals = layout == PlyLayout::kFloatsWithNormals;
  file.Print(kPlyHeader, points.size(), layout == PlyLayout::kDoubles ? "double" : "float",
             has_normals ? "property float nx\nproperty float ny\nproperty float nz\n" : "");
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto [x, y, z] = points.positions[i];
    if (layout == PlyLayout::kDoubles) {
      file.Write(points.positions[i]);
    } else {
      file.Write(std::array{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)});
    }
    if (has_normals) file.Write(std::array<float, 3>{});
    file.Write(points.colours[i]);
  }
}

}  // namespace tiepoint
