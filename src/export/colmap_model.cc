// Each file is a 64-bit count followed by that many records, little-endian and without padding.
// COLMAP has had rigs.bin and frames.bin since 3.12, and other readers ignore them.

#include "export/colmap_model.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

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

// Without these two files COLMAP makes up ids for rigs and frames, which need not be the
// database's. That is left to it where some camera shares a rig, since the model has no poses
// within rigs.
void WriteRigsAndFrames(const ModelPiece& piece, const ModelContext& context,
                        const fs::path& folder, StagedOutput& out) {
  std::vector<SingleImageFrame> frames;
  std::map<std::int64_t, CameraId> camera_of_rig;
  for (const PlacedImage& placed : piece.images) {
    const ModelImage& image = context.images.at(placed.image);
    if (!image.frame) return;
    frames.push_back(*image.frame);
    camera_of_rig[image.frame->rig] = image.camera;
  }
  constexpr std::uint32_t kSensorsPerRig = 1;
  out.Write(folder / "rigs.bin", [&](OutputFileWriter& file) {
    WriteValues(file, std::uint64_t{camera_of_rig.size()});
    for (const auto& [rig, camera] : camera_of_rig)
      WriteValues(file, IdForColmap(rig), kSensorsPerRig, kCameraSensorType, IdForColmap(camera));
  });
  out.Write(folder / "frames.bin", [&](OutputFileWriter& file) {
    WriteValues(file, std::uint64_t{frames.size()});
    for (std::size_t i = 0; i < frames.size(); ++i) {
      const PlacedImage& placed = piece.images[i];
      WriteValues(file, IdForColmap(frames[i].frame), IdForColmap(frames[i].rig),
                  placed.pose.rotation, placed.pose.translation, kSensorsPerRig, kCameraSensorType,
                  IdForColmap(camera_of_rig[frames[i].rig]), std::uint64_t{placed.image});
    }
  });
}

std::string JsonOfOrigin(const GpsFix& origin) {
  const nlohmann::ordered_json json{
      {"axes", "east, north, up"},
      {"unit", "metre"},
      {"latitude", origin.latitude_degrees},
      {"longitude", origin.longitude_degrees},
      {"altitude", origin.altitude_m ? nlohmann::ordered_json(*origin.altitude_m) : nullptr}};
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
  if (!piece.georeference) return;
  const std::string origin = JsonOfOrigin(piece.georeference->origin);
  out.Write(folder / kGeoreferenceFileName, [&](OutputFileWriter& file) { file.Write(origin); });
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
