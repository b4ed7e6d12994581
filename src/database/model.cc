#include "database/model.h"

#include <algorithm>

#include "database/meta.h"
#include "database/positions.h"

namespace tiepoint {
namespace {

// A piece's points are stored in parts of this many, which keeps each row far below SQLite's limit.
constexpr std::size_t kPointsPerPart = 1 << 16;

template <class T>
void AppendBlob(Blob blob, std::vector<T>& values) {
  const std::size_t count = blob.size() / sizeof(T);
  values.resize(values.size() + count);
  if (count > 0) std::memcpy(std::span(values).last(count).data(), blob.data(), count * sizeof(T));
}

// A damaged column gives zeros, which the model's hash then exposes.
template <std::size_t kSize>
std::array<double, kSize> ReadArrayColumn(QueryRow& row) {
  return row.Doubles<kSize>().value_or(std::array<double, kSize>{});
}

void DeleteModel(Connection& db) {
  db.Execute(R"(DELETE FROM tiepoint_model; DELETE FROM tiepoint_model_pieces;
                DELETE FROM tiepoint_model_cameras; DELETE FROM tiepoint_model_images;
                DELETE FROM tiepoint_model_points; DELETE FROM tiepoint_model_frames)");
}

void WritePoints(Connection& db, std::size_t piece, const ModelPoints& points) {
  for (std::size_t first = 0; first < points.size(); first += kPointsPerPart) {
    const std::size_t count = std::min(kPointsPerPart, points.size() - first);
    const auto part_of = [&](const auto& values) {
      return AsBlob(std::span(values).subspan(first, count));
    };
    const std::span<const std::uint32_t> ends = std::span(points.starts).subspan(first + 1, count);
    const std::span<const PointObservation> observations =
        std::span(points.observations).first(ends.back()).subspan(points.starts[first]);
    db.Run("INSERT INTO tiepoint_model_points VALUES (?, ?, ?, ?, ?, ?, ?)", piece,
           first / kPointsPerPart, part_of(points.positions), part_of(points.errors_px),
           part_of(points.colours), AsBlob(ends), AsBlob(observations));
  }
}

void WritePiece(Connection& db, std::size_t number, const ModelPiece& piece) {
  db.Run("INSERT INTO tiepoint_model_pieces (piece) VALUES (?)", number);
  for (const RefinedCamera& camera : piece.cameras) {
    db.Run("INSERT INTO tiepoint_model_cameras VALUES (?, ?, ?)", number, camera.camera,
           AsBlob(camera.params));
  }
  for (const PlacedImage& image : piece.images) {
    db.Run("INSERT INTO tiepoint_model_images (image_id, piece, qvec, tvec) VALUES (?, ?, ?, ?)",
           image.image, number, AsBlob(image.pose.rotation), AsBlob(image.pose.translation));
  }
  WritePoints(db, number, piece.points);
  db.Run("INSERT INTO tiepoint_model_frames VALUES (?, ?)", number, piece.frame_source);
  if (!piece.georeference) return;
  const GpsFix& origin = piece.georeference->origin;
  db.Run(R"(UPDATE tiepoint_model_pieces SET latitude = ?, longitude = ?, altitude = ?
            WHERE piece = ?)",
         origin.latitude_degrees, origin.longitude_degrees, origin.altitude_m, number);
  for (const Georeference::Residual& residual : piece.georeference->residuals) {
    db.Run("UPDATE tiepoint_model_images SET gps_residual = ? WHERE image_id = ?",
           AsBlob(residual.offset_m), residual.image);
  }
}

void ReadCamerasAndPoses(Connection& db, std::size_t number, ModelPiece& piece) {
  db.ForEach(
      "SELECT camera_id, params FROM tiepoint_model_cameras WHERE piece = ? ORDER BY rowid",
      [&](QueryRow& row) {
        piece.cameras.push_back({row.As<std::uint32_t>(), {}});
        AppendBlob(row.Bytes(), piece.cameras.back().params);
      },
      number);
  std::vector<Georeference::Residual> residuals;
  db.ForEach(
      R"(SELECT image_id, qvec, tvec, gps_residual FROM tiepoint_model_images WHERE piece = ?
         ORDER BY rowid)",
      [&](QueryRow& row) {
        piece.images.push_back(
            {row.As<std::uint32_t>(), {ReadArrayColumn<4>(row), ReadArrayColumn<3>(row)}});
        if (row.NextIsNull()) return;
        residuals.push_back({piece.images.back().image, ReadArrayColumn<3>(row)});
      },
      number);
  if (piece.georeference) piece.georeference->residuals = std::move(residuals);
}

void ReadPoints(Connection& db, std::size_t number, ModelPiece& piece) {
  db.ForEach(
      R"(SELECT positions, errors, colours, track_ends, observations FROM tiepoint_model_points
         WHERE piece = ? ORDER BY part)",
      [&](QueryRow& row) {
        AppendBlob(row.Bytes(), piece.points.positions);
        AppendBlob(row.Bytes(), piece.points.errors_px);
        AppendBlob(row.Bytes(), piece.points.colours);
        AppendBlob(row.Bytes(), piece.points.starts);
        AppendBlob(row.Bytes(), piece.points.observations);
      },
      number);
}

}  // namespace

Hash StoredModel::VersionHash() const {
  Hash sum = inputs;
  for (const ModelPiece& piece : model.pieces) {
    const ModelPoints& points = piece.points;
    sum = HashOf(sum, points.positions, points.errors_px, points.colours, points.starts,
                 points.observations);
    for (const RefinedCamera& one : piece.cameras) sum = HashOf(sum, one.camera, one.params);
    for (const PlacedImage& one : piece.images)
      sum = HashOf(sum, one.image, one.pose.rotation, one.pose.translation);
    if (piece.frame_source != FrameSource::kArbitrary) sum = HashOf(sum, piece.frame_source);
    const std::optional<Georeference>& georeference = piece.georeference;
    if (!georeference) continue;
    const auto& [origin, residuals] = *georeference;
    sum = HashOf(sum, HashOfPosition(origin));
    for (const Georeference::Residual& one : residuals) sum = HashOf(sum, one.image, one.offset_m);
  }
  for (const UnplacedImage& one : model.unplaced) sum = HashOf(sum, one.image, one.reason);
  return sum;
}

StoredModel ReadModelWithoutPoints(Connection& db) {
  StoredModel stored;
  db.ForEach("SELECT inputs, uncoloured_images FROM tiepoint_model", [&](QueryRow& row) {
    stored.inputs = row.As<Hash>();
    stored.uncoloured_images = row.As<std::size_t>();
  });
  stored.method = ReadMetaInteger(db, "model_method").value_or(0);
  std::vector<ModelPiece>& pieces = stored.model.pieces;
  db.ForEach(R"(SELECT source, latitude, longitude, altitude FROM tiepoint_model_pieces
                LEFT JOIN tiepoint_model_frames USING (piece) ORDER BY piece)",
             [&](QueryRow& row) {
               ModelPiece& piece = pieces.emplace_back();
               piece.frame_source = row.As<FrameSource>();
               if (!row.NextIsNull())
                 piece.georeference = {{row.Real(), row.Real(), row.Optional<double>()}, {}};
             });
  for (std::size_t number = 0; number < pieces.size(); ++number)
    ReadCamerasAndPoses(db, number, pieces[number]);
  return stored;
}

std::optional<StoredModel> ReadModelMadeFrom(Connection& db, Hash inputs) {
  const std::optional<Hash> version =
      db.QueryInteger("SELECT version FROM tiepoint_model WHERE inputs = ?", inputs);
  if (!version) return std::nullopt;
  StoredModel stored = ReadModelWithoutPoints(db);
  SparseModel& model = stored.model;
  for (std::size_t number = 0; number < model.pieces.size(); ++number)
    ReadPoints(db, number, model.pieces[number]);
  db.ForEach(R"(SELECT image_id, unplaced_reason FROM tiepoint_model_images WHERE piece IS NULL
                ORDER BY rowid)",
             [&](QueryRow& row) {
               model.unplaced.push_back({row.As<std::uint32_t>(), row.As<UnplacedReason>()});
             });
  // Rows that were edited or damaged give another hash.
  if (stored.VersionHash() != version) return std::nullopt;
  return stored;
}

void WriteModel(Connection& db, const StoredModel& stored) {
  DeleteModel(db);
  db.Run("INSERT INTO tiepoint_model VALUES (?, ?, ?)", stored.inputs, stored.VersionHash(),
         stored.uncoloured_images);
  WriteMetaInteger(db, "model_method", stored.method);
  for (std::size_t number = 0; number < stored.model.pieces.size(); ++number)
    WritePiece(db, number, stored.model.pieces[number]);
  for (const UnplacedImage& image : stored.model.unplaced) {
    db.Run("INSERT INTO tiepoint_model_images (image_id, unplaced_reason) VALUES (?, ?)",
           image.image, image.reason);
  }
}

void RemoveImageFromModel(Connection& db, std::int64_t image) {
  if (!db.QueryInteger("SELECT 1 FROM tiepoint_model_images WHERE image_id = ?", image)) return;
  db.Run("DELETE FROM tiepoint_model_images WHERE image_id = ?", image);
  // A piece's origin goes with the last of the positions from which it was chosen.
  db.Execute(R"(
      DELETE FROM tiepoint_model; DELETE FROM tiepoint_model_points;
      UPDATE tiepoint_model_pieces SET latitude = NULL, longitude = NULL, altitude = NULL
      WHERE latitude NOT NULL AND NOT EXISTS (
        SELECT 1 FROM tiepoint_model_images AS placed
        WHERE placed.piece = tiepoint_model_pieces.piece AND gps_residual NOT NULL))");
  if (!db.QueryInteger("SELECT 1 FROM tiepoint_model_images LIMIT 1")) DeleteModel(db);
}

std::map<Hash, ModelFileHashes> ReadWrittenModelFiles(Connection& db) {
  std::map<Hash, ModelFileHashes> files;
  db.ForEach("SELECT version, name, content_hash FROM tiepoint_model_files", [&](QueryRow& row) {
    ModelFileHashes& of_version = files[row.As<Hash>()];
    const std::string name = row.Text();
    of_version[name] = row.As<Hash>();
  });
  return files;
}

void AddWrittenModelFiles(Connection& db, Hash version, const ModelFileHashes& files) {
  for (const auto& [name, hash] : files)
    db.Run("INSERT INTO tiepoint_model_files VALUES (?, ?, ?)", version, name, hash);
}

}  // namespace tiepoint
