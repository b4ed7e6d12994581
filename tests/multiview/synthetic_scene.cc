#include "multiview/synthetic_scene.h"

#include <map>
#include <numbers>

#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/lens.h"
#include "geometry/solvers/decompose.h"

namespace tiepoint::test {

using Eigen::Vector3d;

Camera DistortedCamera(CameraModel model) {
  Camera camera = IdealCamera(model, 1000, 750, 900);
  camera.focal_known = true;
  const std::map<std::string_view, double> terms{
      {"fy", 905},   {"k1", -0.08}, {"k2", 0.02},   {"k3", 0.01},  {"k4", -0.005},
      {"d1", 0.02},  {"d2", -0.01}, {"d3", 0.005},  {"p1", 0.002}, {"p2", -0.001},
      {"sx1", 1e-3}, {"sy1", 2e-3}, {"omega", 0.7}, {"k", -0.1},   {"alpha", 0.55}};
  for (const auto& [name, value] : terms) {
    if (const int index = InfoOf(model).IndexOf(name); index >= 0) camera.params[index] = value;
  }
  return camera;
}

Vector3d RandomVector(std::mt19937& random, double limit) {
  std::uniform_real_distribution within(-limit, limit);
  return {within(random), within(random), within(random)};
}

CameraPose PoseLookingAt(const Vector3d& centre, const Vector3d& target) {
  const Vector3d ahead = (target - centre).normalized();
  const Vector3d right = ahead.cross(Vector3d::UnitZ()).normalized();
  CameraPose pose{.centre = centre};
  pose.rotation << right.transpose(), ahead.cross(right).transpose(), ahead.transpose();
  return pose;
}

Bundle ObservePoints(const Camera& camera, std::span<const CameraPose> poses,
                     std::span<const Vector3d> points, double noise_px, double max_depth,
                     std::mt19937& random) {
  const Lens lens(camera);
  const Eigen::AlignedBox2d frame(Eigen::Vector2d::Zero(),
                                  Eigen::Vector2d(camera.width, camera.height));
  std::normal_distribution<double> gaussian;
  Bundle bundle{.cameras = {{camera}}};
  for (const CameraPose& pose : poses) bundle.images.push_back({.pose = pose});
  std::vector<std::uint32_t> features(poses.size());
  for (const Vector3d& point : points) {
    std::vector<Measurement> track;
    for (std::uint32_t image = 0; image < poses.size(); ++image) {
      const Vector3d ray = poses[image].InCameraFrame(point);
      if (ray.z() < ray.head<2>().norm() || ray.z() > max_depth) continue;
      const Eigen::Vector2d pixel =
          lens.Project(ray) + noise_px * Eigen::Vector2d{gaussian(random), gaussian(random)};
      if (!frame.contains(pixel)) continue;
      track.push_back({image, 0, static_cast<float>(pixel.x()), static_cast<float>(pixel.y()), 1});
    }
    if (track.size() < 2) continue;
    for (Measurement& measurement : track) measurement.feature = features[measurement.image]++;
    bundle.points.positions.push_back(point);
    bundle.points.tracks.Add(track);
  }
  return bundle;
}

Bundle OrbitBundle(const Camera& camera, int images, int points, double noise_px,
                   std::uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<CameraPose> poses;
  for (int i = 0; i < images; ++i) {
    const Eigen::AngleAxisd turn(i * std::numbers::pi / 18, Vector3d::UnitZ());
    const Vector3d centre = turn * Vector3d(8, 0, 1) + RandomVector(random, 0.5);
    poses.push_back(PoseLookingAt(centre, RandomVector(random, 0.7)));
  }
  std::vector<Vector3d> cloud(points);
  for (Vector3d& point : cloud) point = RandomVector(random, 3);
  return ObservePoints(camera, poses, cloud, noise_px, 100, random);
}

Bundle StreetBundle(const Camera& camera, int images, double noise_px, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<CameraPose> poses;
  for (int i = 0; i < images; ++i) {
    const Vector3d centre = Vector3d(i, 0, 0) + RandomVector(random, 0.2);
    poses.push_back(PoseLookingAt(centre, centre + Vector3d::UnitY() + RandomVector(random, 0.15)));
  }
  std::vector<Vector3d> wall;
  for (int i = -3 * 20; i < (images + 3) * 20; ++i)
    wall.emplace_back(Vector3d(i / 20.0, 6, 0) + RandomVector(random, 2));
  return ObservePoints(camera, poses, wall, noise_px, 100, random);
}

SyntheticScene::SyntheticScene(const Bundle& truth) : keypoints(truth.images.size()) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, Matches> shared;
  for (std::size_t point = 0; point < truth.points.size(); ++point) {
    for (const Measurement& a : truth.points.tracks[point]) {
      keypoints[a.image].push_back({a.x, a.y});
      for (const Measurement& b : truth.points.tracks[point]) {
        if (a.image < b.image) shared[{a.image, b.image}].push_back({a.feature, b.feature});
      }
    }
  }
  for (const BundleCamera& camera : truth.cameras) scene.cameras.push_back({camera.camera});
  for (std::size_t image = 0; image < keypoints.size(); ++image)
    scene.images.push_back({truth.images[image].camera, keypoints[image]});
  for (const auto& [images, matches] : shared) {
    if (matches.size() >= 15)
      pairs.push_back({{images.first, images.second, matches, matches.size()}});
  }
}

CameraPose PoseOf(const PlacedImage& image) { return ToCameraPose(image.pose); }

double RelativeCentreError(const ModelPiece& piece, const Bundle& truth) {
  // The rotations give the turn, which centres on a line would leave open.
  Eigen::Matrix3d sum = Eigen::Matrix3d::Zero();
  Eigen::Matrix3Xd found(3, piece.images.size());
  Eigen::Matrix3Xd expected(3, piece.images.size());
  for (Eigen::Index i = 0; i < found.cols(); ++i) {
    const CameraPose pose = PoseOf(piece.images[i]);
    const CameraPose& true_pose = truth.images[piece.images[i].image].pose;
    sum += true_pose.rotation.transpose() * pose.rotation;
    found.col(i) = pose.centre;
    expected.col(i) = true_pose.centre;
  }
  found =
      NearestRotation(sum).lazyProduct(found.colwise() - Vector3d(found.rowwise().mean())).eval();
  expected.colwise() -= Vector3d(expected.rowwise().mean());
  found *= expected.norm() / found.norm();
  return (found - expected).colwise().norm().maxCoeff() /
         (expected.rowwise().maxCoeff() - expected.rowwise().minCoeff()).norm();
}

}  // namespace tiepoint::test
