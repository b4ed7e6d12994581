// A mistake is a misreading of the numbers, such as an inverse, together with one of the 24 ways to
// name a camera's axes.

#include "multiview/pose_mistakes.h"

#include <fmt/format.h>

#include <Eigen/LU>

#include "geometry/cameras/absolute_pose.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

// Turns COLMAP's camera axes into OpenGL's, and back.
Matrix3d FlipOfYAndZ() { return Vector3d(1, -1, -1).asDiagonal(); }

Vector3d TranslationOf(const CameraPose& pose) { return -pose.rotation * pose.centre; }

CameraPose Inverted(const CameraPose& pose) {
  return {pose.rotation.transpose(), TranslationOf(pose)};
}

// A pose from transforms.json has had its axes flipped, which must be undone to get at the numbers
// in the file.
CameraPose Flipped(const CameraPose& pose) { return {FlipOfYAndZ() * pose.rotation, pose.centre}; }

CameraPose WithScalarPartLast(const CameraPose& pose) {
  AbsolutePose read = ToAbsolutePose(pose);
  const auto [x, y, z, w] = read.rotation;
  read.rotation = {w, x, y, z};
  return ToCameraPose(read);
}

std::vector<PoseMistake> MisreadingsOfNumbers() {
  const std::string inverse =
      "each is the inverse of what its format means, with camera-to-world and world-to-camera "
      "exchanged";
  const std::string transposed = "each rotation is transposed";
  const std::string order = "the quaternions are in the order x, y, z, w, and not w, x, y, z";
  using Read = const CameraPose&;
  return {
      {"", std::identity()},
      {inverse, Inverted},
      {inverse, [](Read pose) { return Flipped(Inverted(Flipped(pose))); }},
      {"each translation is the camera's centre C, and not -R C",
       [](Read pose) { return CameraPose{pose.rotation, TranslationOf(pose)}; }},
      {order, WithScalarPartLast},
      {order + ", and " + inverse, [](Read pose) { return Inverted(WithScalarPartLast(pose)); }},
      {transposed, [](Read pose) { return CameraPose{pose.rotation.transpose(), pose.centre}; }},
      {transposed,
       [](Read pose) {
         return CameraPose{pose.rotation.transpose(), -pose.rotation * TranslationOf(pose)};
       }},
      {transposed,
       [](Read pose) { return Flipped({Flipped(pose).rotation.transpose(), pose.centre}); }},
      {"their frame is left-handed, or the translations have the wrong sign",
       [](Read pose) { return CameraPose{pose.rotation, -pose.centre}; }}};
}

// Returns the rotations that only exchange and reverse axes, the identity first.
std::vector<Matrix3d> RenamingsOfAxes() {
  std::vector<Matrix3d> renamings;
  const auto axis = [](int index) -> Vector3d {
    return (index % 2 == 0 ? 1 : -1) * Vector3d::Unit(index / 2);
  };
  for (int x = 0; x < 6; ++x) {
    for (int y = 0; y < 6; ++y) {
      if (x / 2 == y / 2) continue;
      renamings.emplace_back() << axis(x), axis(y), axis(x).cross(axis(y));
    }
  }
  return renamings;
}

std::string DescribeRenaming(const Matrix3d& renaming) {
  if (renaming.isIdentity()) return {};
  if (renaming == FlipOfYAndZ()) {
    return "the camera's y and z axes are reversed (COLMAP and OpenCV have y down and z ahead, "
           "while transforms.json, OpenGL and ARKit have y up and z back)";
  }
  if (renaming(2, 2) == 1) {
    return "the camera's axes are turned about the line of sight, as when the poses are of upright "
           "photos whose pixels are stored on their side";
  }
  return "the axes are not those of the format's camera, but perhaps a vehicle's with x ahead";
}

}  // namespace

std::vector<PoseMistake> CommonPoseMistakes() {
  const std::vector<PoseMistake> misreadings = MisreadingsOfNumbers();
  std::vector<PoseMistake> mistakes;
  for (const Matrix3d& renaming : RenamingsOfAxes()) {
    const std::string axes = DescribeRenaming(renaming);
    for (const PoseMistake& misreading : misreadings) {
      const std::string& numbers = misreading.description;
      if (numbers.empty() && axes.empty()) continue;
      const char* joint = numbers.empty() || axes.empty() ? "" : ", and ";
      mistakes.push_back({fmt::format("{}{}{}", numbers, joint, axes),
                          [renaming, reread = misreading.correct](const CameraPose& pose) {
                            const CameraPose meant = reread(pose);
                            return CameraPose{renaming * meant.rotation, meant.centre};
                          }});
    }
  }
  return mistakes;
}

}  // namespace tiepoint
