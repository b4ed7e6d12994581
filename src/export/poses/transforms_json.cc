// Reads the transforms.json of NeRF, Instant NGP and nerfstudio. A frame's matrix takes the
// camera's frame to the world, with OpenGL's axes: y up and z back. A frame may have intrinsics of
// its own, and has the file's otherwise.

#include <Eigen/LU>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "export/poses/pose_file.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/solvers/decompose.h"

namespace tiepoint {
namespace {

using nlohmann::json;

constexpr std::uint64_t kMaxTransformsFileBytes = 256 * kMebibyte;
// The singular values of a rotation, perhaps scaled, may differ by this share.
constexpr double kMaxSkewOfRotation = 0.01;

double NumberInTransforms(const json& value, std::string_view key) {
  if (value.is_number()) return value.get<double>();
  const std::optional<double> spelt =
      value.is_string() ? ParseNumber<double>(value.get<std::string>()) : std::nullopt;
  if (!spelt || !std::isfinite(*spelt)) Fail("\"{}\" holds something other than a number", key);
  return *spelt;
}

// The settings of one frame.
struct TransformsFrame {
  // Returns the frame's value for a key, or else the file's, or else null.
  const json& operator[](const char* key) const {
    static const json null;
    if (frame.contains(key) && !frame[key].is_null()) return frame[key];
    return file.contains(key) ? file[key] : null;
  }

  double NumberOrZero(const char* key) const {
    return (*this)[key].is_null() ? 0 : NumberInTransforms((*this)[key], key);
  }

  const json& file;
  const json& frame;
};

Eigen::Matrix<double, 3, 4> WorldFromCameraOf(const json& matrix) {
  std::vector<double> values;
  bool has_rows_of_four = matrix.is_array();
  for (const json& row : matrix) {
    if (row.is_array() && row.size() != 4) has_rows_of_four = false;
    // A number iterates as a list of itself, so a flat list is read too.
    for (const json& value : row) values.push_back(NumberInTransforms(value, "transform_matrix"));
  }
  if (!has_rows_of_four || (values.size() != 12 && values.size() != 16))
    Fail("\"transform_matrix\" is missing, or is not 3 or 4 rows of 4 numbers");
  if (values.size() == 16 && !Eigen::Vector3d(&values[12]).isZero(1e-6))
    Fail("the last row of \"transform_matrix\" is not 0, 0, 0, 1; is it written column by column?");
  return Eigen::Matrix<double, 3, 4, Eigen::RowMajor>(values.data());
}

AbsolutePose PoseOfTransformsFrame(const TransformsFrame& frame) {
  const Eigen::Matrix<double, 3, 4> matrix = WorldFromCameraOf(frame["transform_matrix"]);
  const Eigen::Matrix3d axes = matrix.leftCols<3>() * Eigen::Vector3d(1, -1, -1).asDiagonal();
  const Eigen::Vector3d lengths = ComputeSvd(axes).singular_values;
  if (!(lengths[2] > (1 - kMaxSkewOfRotation) * lengths[0]))
    Fail("\"transform_matrix\" holds no rotation");
  if (axes.determinant() < 0)
    Fail("\"transform_matrix\" holds a reflection, so one axis has the wrong sign");
  return ToAbsolutePose({NearestRotation(axes).transpose(), matrix.col(3)});
}

// Completes a pinhole camera with the frame's distortion, in the simplest model that holds it.
Camera WithDistortionOfFrame(Camera camera, const TransformsFrame& frame) {
  const json& model = frame["camera_model"];
  const auto add = [&](CameraModel chosen, std::initializer_list<const char*> keys) {
    camera.model = chosen;
    for (const char* key : keys) camera.params.push_back(frame.NumberOrZero(key));
  };
  const auto has = [&](const char* key) { return frame.NumberOrZero(key) != 0; };
  constexpr std::array kPerspectiveModels{"SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL",
                                          "OPENCV"};
  if (model == "OPENCV_FISHEYE" || frame["is_fisheye"] == true) {
    add(CameraModel::kOpenCvFisheye, {"k1", "k2", "k3", "k4"});
  } else if (!model.is_null() && std::ranges::none_of(kPerspectiveModels, [&](const char* name) {
               return model == name;
             })) {
    Fail("the camera model {} is not supported",
         model.is_string() ? ShortenedForMessage(model.get<std::string>()) : "that is given");
  } else if (has("k4")) {
    Fail("a perspective camera with \"k4\" is not supported");
  } else if (has("k3")) {
    add(CameraModel::kFullOpenCv, {"k1", "k2", "p1", "p2", "k3"});
    camera.params.insert(camera.params.end(), {0, 0, 0});
  } else if (has("k1") || has("k2") || has("p1") || has("p2")) {
    add(CameraModel::kOpenCv, {"k1", "k2", "p1", "p2"});
  }
  return camera;
}

std::optional<Camera> CameraOfTransformsFrame(const TransformsFrame& frame) {
  const auto side = [&](const char* key) {
    return static_cast<int>(std::clamp<double>(std::round(frame.NumberOrZero(key)), -1, INT32_MAX));
  };
  Camera camera{CameraModel::kPinhole, side("w"), side("h"), {}};
  if (frame["camera_model"] == "EQUIRECTANGULAR")
    return IdealCamera(CameraModel::kEquirectangular, camera.width, camera.height, 0);
  double fx = frame.NumberOrZero("fl_x");
  if (fx == 0) {
    const double angle = frame.NumberOrZero("camera_angle_x");
    if (angle == 0) return std::nullopt;
    // Without a size, the focal length is that of an image which is one pixel wide.
    camera.width = std::max(1, camera.width);
    fx = camera.width / 2.0 / std::tan(angle / 2);
  }
  const double fy = frame.NumberOrZero("fl_y");
  camera.params = {fx, fy != 0 ? fy : fx, frame.NumberOrZero("cx"), frame.NumberOrZero("cy")};
  return WithDistortionOfFrame(std::move(camera), frame);
}

KnownPose KnownPoseOfTransformsFrame(const TransformsFrame& frame) {
  if (!frame["file_path"].is_string()) Fail("\"file_path\" is missing, or is not text");
  KnownPose known{frame["file_path"].get<std::string>(), PoseOfTransformsFrame(frame),
                  CameraOfTransformsFrame(frame)};
  NormalizeAndCheck(known);
  return known;
}

// Keeps the parser's message from its line number on.
[[noreturn]] void FailAsInvalidJson(std::string_view message) {
  Fail("it is not valid JSON: {}", ShortenedForMessage(message.substr(message.find("] ") + 2)));
}

json ParseTransforms(const std::string& text) {
  try {
    return json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    FailAsInvalidJson(error.what());
  }
}

}  // namespace

std::vector<KnownPose> ReadTransformsJson(const std::filesystem::path& file) {
  const std::string text = ReadTextFile(file, kMaxTransformsFileBytes);
  return WithErrorSubject(file.string(), [&] {
    const json root = ParseTransforms(text);
    if (!root.contains("frames") || !root["frames"].is_array())
      Fail("it has no list of \"frames\", and so is no transforms.json");
    std::vector<KnownPose> poses;
    for (const json& frame : root["frames"]) {
      if (poses.size() == kMaxKnownPoses) Fail("it is over the limit of {} poses", kMaxKnownPoses);
      poses.push_back(WithErrorSubject(fmt::format("frame {}", poses.size() + 1),
                                       [&] { return KnownPoseOfTransformsFrame({root, frame}); }));
    }
    return poses;
  });
}

}  // namespace tiepoint
