#include "export/undistortion/undistorted_model.h"

#include <algorithm>
#include <unordered_map>

#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/lens.h"

namespace tiepoint {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;

struct UndistortedView {
  std::uint32_t id;
  // This takes directions from the camera's frame to the view's.
  Eigen::Matrix3d turn;
  CameraPose pose;
  std::vector<Keypoint>* keypoints;
};

struct UndistortedObservation {
  const UndistortedView* view;
  Vector2d pixel;
  double error_px;
};

// One image, before and after undistortion.
struct UndistortedImage {
  // Returns where one of the pinhole views shows the keypoint of a point, if any does.
  std::optional<UndistortedObservation> Observe(std::uint32_t feature,
                                                const Vector3d& point) const {
    const Vector3d bearing = lens.Unproject({keypoints[feature].x, keypoints[feature].y}).ray;
    for (const UndistortedView& view : views) {
      const Vector3d ray = view.turn * bearing;
      const Vector2d pixel = pinhole.Project(ray);
      if (ray.z() > 0 && pixel.minCoeff() >= 0 && (size - pixel).minCoeff() >= 0)
        return {{&view, pixel, (pinhole.Project(view.pose.InCameraFrame(point)) - pixel).norm()}};
    }
    return std::nullopt;
  }

  Lens lens;
  Lens pinhole;
  Vector2d size;
  std::span<const Keypoint> keypoints;
  std::vector<UndistortedView> views = {};
};

void AddUndistortedPoints(const ModelPoints& points, const Vector3d& origin,
                          const std::unordered_map<std::uint32_t, UndistortedImage>& images,
                          ModelPoints& result) {
  std::vector<UndistortedObservation> shown;
  for (std::size_t point = 0; point < points.size(); ++point) {
    const Vector3d position = Vector3d(points.positions[point].data()) - origin;
    shown.clear();
    for (const auto [image, feature] : points.ObservationsOf(point)) {
      const auto kept = images.find(image);
      if (kept == images.end()) continue;
      if (const auto seen = kept->second.Observe(feature, position)) shown.push_back(*seen);
    }
    if (shown.size() < 2) continue;
    std::ranges::sort(shown, {}, [](const UndistortedObservation& seen) { return seen.view->id; });
    double error_sum = 0;
    for (const auto& [view, pixel, error_px] : shown) {
      error_sum += error_px;
      std::vector<Keypoint>& keypoints = *view->keypoints;
      result.observations.push_back({view->id, static_cast<std::uint32_t>(keypoints.size())});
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
                                const std::map<ImageId, std::vector<PinholeView>>& views,
                                const std::map<CameraId, Camera>& pinholes,
                                const std::array<double, 3>& origin) {
  UndistortedPiece result{.piece = {}, .context = {.images = {}, .cameras = pinholes}};
  for (const RefinedCamera& one : piece.cameras)
    result.piece.cameras.push_back({one.camera, pinholes.at(one.camera).params});
  const std::map<CameraId, Camera> cameras = context.RefinedCamerasOf(piece);
  const Vector3d shift(origin.data());
  std::unordered_map<std::uint32_t, UndistortedImage> images;
  for (const auto& [id, pose] : piece.images) {
    if (!views.contains(id)) continue;
    const ModelImage& image = context.images.at(id);
    const Camera& pinhole = pinholes.at(image.camera);
    UndistortedImage undistorted{Lens(cameras.at(image.camera)), Lens(pinhole),
                                 Vector2d(pinhole.width, pinhole.height), image.keypoints};
    const auto [rotation, centre] = ToCameraPose(pose);
    for (const PinholeView& view : views.at(id)) {
      const auto view_id = static_cast<std::uint32_t>(view.id);
      const Eigen::Matrix3d turn =
          view.face != nullptr ? view.face->rotation : Eigen::Matrix3d::Identity();
      const CameraPose moved{turn * rotation, centre - shift};
      const bool keeps_pose = shift.isZero(0) && view.face == nullptr;
      result.piece.images.push_back({view_id, keeps_pose ? pose : ToAbsolutePose(moved)});
      ModelImage& added = result.context.images[view.id] = {view.name, image.camera};
      undistorted.views.push_back({view_id, turn, moved, &added.keypoints});
    }
    images.emplace(id, std::move(undistorted));
  }
  AddUndistortedPoints(piece.points, shift, images, result.piece.points);
  return result;
}

}  // namespace tiepoint
