#include "export/undistorted_model.h"

#include <unordered_map>

#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/lens.h"

namespace tiepoint {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;

// One image, before and after undistortion.
struct UndistortedImage {
  // Returns where the pinhole view shows a keypoint, if it does.
  std::optional<Vector2d> PixelOf(std::uint32_t feature) const {
    const Vector3d ray = lens.Unproject({keypoints[feature].x, keypoints[feature].y}).ray;
    Vector2d pixel = pinhole.Project(ray);
    if (!(ray.z() > 0 && pixel.minCoeff() >= 0 && (size - pixel).minCoeff() >= 0))
      return std::nullopt;
    return pixel;
  }

  Lens lens;
  Lens pinhole;
  Vector2d size;
  CameraPose pose;
  std::span<const Keypoint> keypoints;
  std::vector<Keypoint>* undistorted_keypoints;
};

void AddUndistortedPoints(const ModelPoints& points, const Vector3d& origin,
                          const std::unordered_map<std::uint32_t, UndistortedImage>& images,
                          ModelPoints& result) {
  std::vector<std::pair<std::uint32_t, Vector2d>> shown;
  for (std::size_t point = 0; point < points.size(); ++point) {
    shown.clear();
    for (const auto [image, feature] : points.ObservationsOf(point)) {
      const auto kept = images.find(image);
      if (kept == images.end()) continue;
      if (const std::optional<Vector2d> pixel = kept->second.PixelOf(feature))
        shown.emplace_back(image, *pixel);
    }
    if (shown.size() < 2) continue;
    const Vector3d position = Vector3d(points.positions[point].data()) - origin;
    double error_sum = 0;
    for (const auto& [id, pixel] : shown) {
      const UndistortedImage& image = images.at(id);
      error_sum += (image.pinhole.Project(image.pose.InCameraFrame(position)) - pixel).norm();
      std::vector<Keypoint>& keypoints = *image.undistorted_keypoints;
      result.observations.push_back({id, static_cast<std::uint32_t>(keypoints.size())});
      keypoints.push_back({static_cast<float>(pixel.x()), static_cast<float>(pixel.y()), 0, 0});
    }
    result.starts.push_back(static_cast<std::uint32_t>(result.observations.size()));
    result.positions.push_back({position.x(), position.y(), position.z()});
    result.errors_px.push_back(static_cast<float>(error_sum / shown.size()));
    result.colours.push_back(points.colours[point]);
  }
}

}  // namespace

UndistortedPiece UndistortPiece(const ModelPiece& piece, const ModelContext& context,
                                const std::map<ImageId, std::string>& names,
                                const std::map<CameraId, Camera>& pinholes,
                                const std::array<double, 3>& origin) {
  UndistortedPiece result{.piece = {}, .context = {.images = {}, .cameras = pinholes}};
  for (const RefinedCamera& one : piece.cameras)
    result.piece.cameras.push_back({one.camera, pinholes.at(one.camera).params});
  const std::map<CameraId, Camera> cameras = context.RefinedCamerasOf(piece);
  const Vector3d shift(origin.data());
  std::unordered_map<std::uint32_t, UndistortedImage> images;
  for (const auto& [id, pose] : piece.images) {
    if (!names.contains(id)) continue;
    const ModelImage& image = context.images.at(id);
    const Camera& pinhole = pinholes.at(image.camera);
    CameraPose shifted = ToCameraPose(pose);
    shifted.centre -= shift;
    result.piece.images.push_back({id, shift.isZero(0) ? pose : ToAbsolutePose(shifted)});
    ModelImage& undistorted = result.context.images[id] = {names.at(id), image.camera};
    images.emplace(id, UndistortedImage{Lens(cameras.at(image.camera)), Lens(pinhole),
                                        Vector2d(pinhole.width, pinhole.height), shifted,
                                        image.keypoints, &undistorted.keypoints});
  }
  AddUndistortedPoints(piece.points, shift, images, result.piece.points);
  return result;
}

}  // namespace tiepoint
