// Each file is a 64-bit count followed by that many records, little-endian and without padding.
// COLMAP has had rigs.bin and frames.bin since 3.12, and other readers ignore them.

#include "export/colmap_model.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "export/model_rigs.h"
#include "geometry/cameras/absolute_pose.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGeoreferenceFileName = "georeference.json";
constexpr std::int32_t kCameraSensorType = 0;
constexpr std::int64_t kNoPoint = -1;

// Writes the bytes of plain values, one after another.
template <class... Values>
void WriteValues(OutputFileWriter& file, const Values&... values) {
  std::array<std::byte, (sizeof(Values) + ...)> bytes;
  std::byte* next = bytes.data();
  ((next = std::ranges::copy(std::as_bytes(std::span(&values, 1)), next).out), ...);
  file.Write(bytes);
}

std::uint32_t IdForColmap(std::int64_t id) { return static_cast<std::uint32_t>(id); }

void WriteCameraRecords(const ModelPiece& piece, const ModelContext& context,
                        OutputFileWriter& file) {
  WriteValues(file, std::uint64_t{piece.cameras.size()});
  for (const RefinedCamera& refined : piece.cameras) {
    const Camera& camera = context.cameras.at(refined.camera);
    WriteValues(file, refined.camera, static_cast<std::int32_t>(camera.model),
                static_cast<std::uint64_t>(camera.width),
                static_cast<std::uint64_t>(camera.height));
    file.Write(refined.params);
  }
}

// Points are numbered from 1, as COLMAP numbers them.
void WriteImageRecords(const ModelPiece& piece, const ModelContext& context,
                       OutputFileWriter& file) {
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> point_ids_by_image;
  for (const PlacedImage& placed : piece.images)
    point_ids_by_image[placed.image].resize(context.images.at(placed.image).keypoints.size());
  for (std::uint32_t point = 0; point < piece.points.size(); ++point) {
    for (const auto [image, feature] : piece.points.ObservationsOf(point))
      point_ids_by_image[image][feature] = point + 1;
  }
  struct KeypointRecord {
    double x;
    double y;
    std::int64_t point;
  };
  std::vector<KeypointRecord> records;
  WriteValues(file, std::uint64_t{piece.images.size()});
  for (const PlacedImage& placed : piece.images) {
    const ModelImage& image = context.images.at(placed.image);
    WriteValues(file, placed.image, placed.pose.rotation, placed.pose.translation,
                IdForColmap(image.camera));
    file.Write(image.name);
    WriteValues(file, '\0', std::uint64_t{image.keypoints.size()});
    const std::vector<std::uint32_t>& point_ids = point_ids_by_image[placed.image];
    records.resize(point_ids.size());
    for (std::size_t i = 0; i < records.size(); ++i) {
      records[i] = {image.keypoints[i].x, image.keypoints[i].y,
                    point_ids[i] > 0 ? point_ids[i] : kNoPoint};
    }
    file.Write(records);
  }
}

void WritePointRecords(const ModelPoints& points, OutputFileWriter& file) {
  WriteValues(file, std::uint64_t{points.size()});
  for (std::uint64_t point = 0; point < points.size(); ++point) {
    const std::span<const PointObservation> track = points.ObservationsOf(point);
    WriteValues(file, point + 1, points.positions[point], points.colours[point],
                double{points.errors_px[point]}, std::uint64_t{track.size()});
    file.Write(track);
  }
}

void WriteRigRecords(std::span<const ModelRig> rigs, OutputFileWriter& file) {
  constexpr std::uint8_t kHasPose = 1;
  WriteValues(file, std::uint64_t{rigs.size()});
  for (const ModelRig& rig : rigs) {
    WriteValues(file, IdForColmap(rig.id), static_cast<std::uint32_t>(rig.mounts.size()),
                kCameraSensorType, IdForColmap(rig.mounts[0].camera));
    for (const ModelMount& mount : std::span(rig.mounts).subspan(1)) {
      const AbsolutePose pose = ToAbsolutePose(mount.pose);
      WriteValues(file, kCameraSensorType, IdForColmap(mount.camera), kHasPose, pose.rotation,
                  pose.translation);
    }
  }
}

void WriteFrameRecords(std::span<const ModelRig> rigs, const ModelPiece& piece,
                       const ModelContext& context, OutputFileWriter& file) {
  std::unordered_map<ImageId, AbsolutePose> poses;
  for (const auto& [image, pose] : piece.images) poses[image] = pose;
  std::uint64_t count = 0;
  for (const ModelRig& rig : rigs) count += rig.frames.size();
  WriteValues(file, count);
  for (const ModelRig& rig : rigs) {
    for (const auto& [id, frame_pose, images] : rig.frames) {
      // The pose of the rig's first camera keeps its very bits.
      const AbsolutePose pose = context.images.at(images[0]).camera == rig.mounts[0].camera
                                    ? poses[images[0]]
                                    : ToAbsolutePose(frame_pose);
      WriteValues(file, IdForColmap(id), IdForColmap(rig.id), pose.rotation, pose.translation,
                  static_cast<std::uint32_t>(images.size()));
      for (const ImageId image : images) {
        WriteValues(file, kCameraSensorType, IdForColmap(context.images.at(image).camera),
                    static_cast<std::uint64_t>(image));
      }
    }
  }
}

// Without these two files COLMAP makes up ids for rigs and frames, which need not be the
// database's. That is left to it where some image has no frame.
void WriteRigsAndFrames(const ModelPiece& piece, const ModelContext& context,
                        const fs::path& folder, StagedOutput& out) {
  for (const PlacedImage& placed : piece.images) {
    if (!context.images.at(placed.image).frame) return;
  }
  const std::vector<ModelRig> rigs = RigsOfPiece(piece, context).rigs;
  out.Write(folder / "rigs.bin", [&](OutputFileWriter& file) { WriteRigRecords(rigs, file); });
  out.Write(folder / "frames.bin",
            [&](OutputFileWriter& file) { WriteFrameRecords(rigs, piece, context, file); });
}

std::string JsonOfOrigin(const GpsFix& origin) {
  const nlohmann::ordered_json json{
      {"axes", "east, north, up"},
      {"unit", "metre"},
      {"latitude", origin.latitude_degrees},
      {"longitude", origin.longitude_degrees},
      {"altitude",
       origin.altitude_m ? nlohmann::ordered_json(*origin.altitude_m) : nlohmann::ordered_json()}};
  return json.dump(2) + "\n";
}

}  // namespace

void WriteColmapPiece(const ModelPiece& piece, const ModelContext& context, const fs::path& folder,
                      StagedOutput& out) {
  out.Write(folder / "cameras.bin",
            [&](OutputFileWriter& file) { WriteCameraRecords(piece, context, file); });
  out.Write(folder / "images.bin",
            [&](OutputFileWriter& file) { WriteImageRecords(piece, context, file); });
  out.Write(folder / "points3D.bin",
            [&](OutputFileWriter& file) { WritePointRecords(piece.points, file); });
  WriteRigsAndFrames(piece, context, folder, out);
  if (piece.georeference)
    out.WriteBytes(folder / kGeoreferenceFileName, JsonOfOrigin(piece.georeference->origin));
}

void WriteColmapModel(const SparseModel& model, const ModelContext& context, StagedOutput& out) {
  for (std::size_t number = 0; number < model.pieces.size(); ++number)
    WriteColmapPiece(model.pieces[number], context, std::to_string(number), out);
}

bool IsFileOfColmapModel(const fs::path& name) {
  constexpr std::array kStems{"cameras", "images", "points3D", "rigs", "frames"};
  return name == kGeoreferenceFileName ||
         ((name.extension() == ".bin" || name.extension() == ".txt") &&
          std::ranges::count(kStems, name.stem().string()) > 0);
}

}  // namespace tiepoint
