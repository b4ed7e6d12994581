// Exports the model's largest piece as a folder that Gaussian splatting and NeRF trainers read.
// They want pinhole cameras, and the original splatting code takes the principal point to be the
// centre. The same poses are written twice: as COLMAP's model, and as nerfstudio's transforms.json.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numbers>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "export/colmap_model.h"
#include "export/conventions.h"
#include "export/formats/format.h"
#include "export/point_cloud.h"
#include "export/undistortion/undistorted_model.h"
#include "export/undistortion/undistorted_photos.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/cameras/undistortion.h"

namespace tiepoint::exports {
namespace {

namespace fs = std::filesystem;
using SplatJson = nlohmann::ordered_json;

constexpr const char* kSplatModelFolder = "sparse/0";
// The original splatting code makes this file if it is missing, and would then keep a stale one.
constexpr const char* kSplatPointCloudPath = "sparse/0/points3D.ply";

int ParseMaxImageSize(const std::string& text) {
  const int size = ParseNumber<int>(text).value_or(-1);
  Require(size == 0 || size >= 16, "max-image-size", text, "0, or a whole number from 16 up");
  return size;
}

double ParseMaxFieldOfView(const std::string& text) {
  const double degrees = ParseNumber<double>(text).value_or(0);
  Require(degrees >= 10 && degrees <= 170, "max-field-of-view", text, "from 10 to 170 degrees");
  return degrees;
}

constexpr std::array kSplatOptions{
    ExportFormatOption{"max-image-size", "PX",
                       "shrink the photos to this long side; 0 keeps their size", "0",
                       [](const std::string& text) { ParseMaxImageSize(text); }},
    ExportFormatOption{"max-field-of-view", "DEG",
                       "crop wider photos to this horizontal and vertical field of view", "120",
                       [](const std::string& text) { ParseMaxFieldOfView(text); }}};

constexpr std::array kSplatPhotoFormats{ToolPhotoFormat{FileFormat::Kind::kJpeg, ".jpg .jpeg "},
                                        ToolPhotoFormat{FileFormat::Kind::kPng, ".png "}};

bool HasMaskedImages(const ExportSource& source) {
  return std::ranges::any_of(
      source.images, [&](const ExportedImage& image) { return source.OriginOf(image).masked; });
}

// This is where nerfstudio and Brush look for the mask of an image in COLMAP's model.
std::string SplatMaskPathOf(const std::string& name) {
  return fs::path("masks") / fs::path(name).replace_extension(".png");
}

void CheckSplatLimits(const ExportSource& source, ExportLimitChecker& limits) {
  limits.RequireNamesStayInsideFolder();
  limits.RequireUtf8Names();
  limits.RequirePhotoFilesExist();
  if (HasMaskedImages(source)) limits.RequireDistinctNameKeys("mask", SplatMaskPathOf);
  for (const ExportedImage& image : source.images) {
    if (source.OriginOf(image).mask_hash == 0 || source.request.masks.contains(image.id)) continue;
    limits.AddBlockingProblem(fmt::format("\"{}\": its mask is not where it was", image.photo));
    return;
  }
}

std::map<CameraId, CameraWithPinhole> ChoosePinholeCameras(const ExportSource& source) {
  const auto& [model, context] = *source.request.model;
  const double degrees = ParseMaxFieldOfView(source.request.format_options.at("max-field-of-view"));
  const UndistortionLimits limits{
      degrees * std::numbers::pi / 180,
      ParseMaxImageSize(source.request.format_options.at("max-image-size"))};
  std::map<CameraId, CameraWithPinhole> views;
  std::size_t cut = 0;
  for (const auto& [id, camera] : context.RefinedCamerasOf(model.pieces.front())) {
    if (IsSpherical(camera.model)) {
      views[id] = {camera, CameraOfCubeFaces(camera, limits.max_side_px)};
      continue;
    }
    const std::optional<UndistortedCamera> view = Undistort(camera, limits);
    if (!view) {
      Fail("{}: camera {} cannot be centred, since its principal point is not within its photos",
           source.request.database.string(), id);
    }
    views[id] = {camera, view->pinhole};
    cut += view->is_cut ? 1 : 0;
  }
  if (cut > 0) {
    source.progress().Notice(fmt::format(
        "{} camera(s) are cut to a field of view of {} degrees; --max-field-of-view sets that", cut,
        degrees));
  }
  return views;
}

// An ordinary photo gives one view under its own name and id. A spherical one gives the faces of a
// cube, which have new ids.
std::map<ImageId, std::vector<PinholeView>> ListPinholeViews(const ExportSource& source) {
  const ModelContext& context = source.request.model->context;
  ImageId last_id = context.images.rbegin()->first;
  std::set<std::string> keys;
  for (const ExportedImage& image : source.images) keys.insert(SplatMaskPathOf(image.name));
  std::map<ImageId, std::vector<PinholeView>> views;
  for (const ExportedImage& image : source.images) {
    if (!IsSpherical(context.cameras.at(context.images.at(image.id).camera).model)) {
      views[image.id] = {{image.id, image.name}};
      continue;
    }
    const fs::path path(image.name);
    for (const CubeFace& face : CubeFaces()) {
      const std::string name = fs::path(path).replace_filename(
          fmt::format("{}_{}{}", path.stem().string(), face.name, path.extension().string()));
      if (!keys.insert(SplatMaskPathOf(name)).second) {
        Fail("{}: its view {} would be named like another photo or view; rename one of the photos",
             source.PhotoPathOf(image).string(), name);
      }
      views[image.id].push_back({++last_id, name, &face});
    }
  }
  return views;
}

SplatJson IntrinsicsAsJson(const Camera& pinhole) {
  const std::vector<double>& k = pinhole.params;
  return {{"w", pinhole.width}, {"h", pinhole.height}, {"fl_x", k[0]},
          {"fl_y", k[1]},       {"cx", k[2]},          {"cy", k[3]}};
}

// Returns the matrix from the camera's frame, with OpenGL's axes, to the world.
SplatJson TransformMatrixOf(const AbsolutePose& stored) {
  const CameraPose pose = ToCameraPose(stored);
  const Eigen::Matrix3d axes = pose.rotation.transpose();
  SplatJson rows;
  for (int row = 0; row < 3; ++row)
    rows.push_back({axes(row, 0), -axes(row, 1), -axes(row, 2), pose.centre[row]});
  rows.push_back({0.0, 0.0, 0.0, 1.0});
  return rows;
}

std::string TransformsJsonOf(const UndistortedPiece& undistorted, bool has_masks,
                             const std::array<double, 3>& origin) {
  const auto& [piece, context] = undistorted;
  const bool has_one_camera = context.cameras.size() == 1;
  SplatJson json{{"camera_model", "PINHOLE"}};
  if (has_one_camera) json.update(IntrinsicsAsJson(context.cameras.begin()->second));
  json["ply_file_path"] = kSplatPointCloudPath;
  if (const auto [x, y, z] = origin; origin != std::array<double, 3>{})
    json["applied_transform"] = {{1.0, 0.0, 0.0, -x}, {0.0, 1.0, 0.0, -y}, {0.0, 0.0, 1.0, -z}};
  SplatJson& frames = json["frames"];
  for (const auto& [id, pose] : piece.images) {
    const ModelImage& image = context.images.at(id);
    SplatJson frame{{"file_path", "images/" + image.name}};
    if (has_masks) frame["mask_path"] = SplatMaskPathOf(image.name);
    if (!has_one_camera) frame.update(IntrinsicsAsJson(context.cameras.at(image.camera)));
    frame["transform_matrix"] = TransformMatrixOf(pose);
    frames.push_back(std::move(frame));
  }
  return json.dump(2) + "\n";
}

ShellCommands WriteSplat(ExportSource& source, StagedOutput& out) {
  const auto& [model, context] = *source.request.model;
  const std::map<CameraId, CameraWithPinhole> cameras = ChoosePinholeCameras(source);
  std::map<CameraId, Camera> pinholes;
  for (const auto& [id, one] : cameras) pinholes[id] = one.pinhole;
  const std::array<double, 3> origin = OriginForFloats(model.pieces.front());
  if (origin != std::array<double, 3>{}) {
    source.progress().Notice(
        fmt::format("trainers compute in floats, so the export's origin is the model's {}, {}, {}",
                    origin[0], origin[1], origin[2]));
  }
  const bool has_masks = HasMaskedImages(source);
  const std::map<ImageId, std::vector<PinholeView>> views = ListPinholeViews(source);
  std::vector<UndistortedPhotoFiles> photos;
  for (const ExportedImage& image : source.images) {
    photos.push_back({&image, &cameras.at(context.images.at(image.id).camera)});
    for (const PinholeView& view : views.at(image.id)) {
      photos.back().views.push_back(
          {"images/" + view.name, has_masks ? SplatMaskPathOf(view.name) : "", view.face});
    }
  }
  const UndistortedPiece undistorted =
      UndistortPiece(model.pieces.front(), context, views, pinholes, origin);
  out.WriteBytes("transforms.json", TransformsJsonOf(undistorted, has_masks, origin));
  WriteColmapPiece(undistorted.piece, undistorted.context, kSplatModelFolder, out);
  out.Write(kSplatPointCloudPath, [&](OutputFileWriter& file) {
    WritePointCloud(undistorted.piece.points, PlyLayout::kFloatsWithNormals, file);
  });
  WriteUndistortedPhotos(source, photos, out);
  return {fmt::format("ns-train splatfacto --data {}", ShellQuoted(out.folder()))};
}

// Some trainers take every file in `images`, and look for masks without being told of them.
bool IsReadBySplatTrainer(const fs::path& name) {
  const fs::path folder = *name.begin();
  return !name.filename().native().starts_with('.') &&
         (folder == "images" || folder == "masks" ||
          (name.parent_path() == kSplatModelFolder && IsFileOfColmapModel(name.filename())));
}

}  // namespace

extern const ExportFormat kSplatExport{.name = "splat",
                                       .check = CheckSplatLimits,
                                       .write = WriteSplat,
                                       .options = kSplatOptions,
                                       .needs_model = true,
                                       .photo_formats = kSplatPhotoFormats,
                                       .is_file_read_by_target_tool = IsReadBySplatTrainer};

}  // namespace tiepoint::exports
