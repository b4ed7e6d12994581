#include "tiepoint/database.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/allowance.h"
#include "base/text.h"
#include "pipeline/model/align_inputs.h"
#include "store/published_tracks.h"
#include "store/read_model.h"

namespace tiepoint {

struct Database::State : ReadModel {
  using ReadModel::ReadModel;
};

Database::Database(const std::filesystem::path& file) : state_(std::make_unique<State>(file)) {}
Database::Database(Database&&) noexcept = default;
Database& Database::operator=(Database&&) noexcept = default;
Database::~Database() = default;

std::vector<std::string> Database::ImageNames() const {
  const Catalog& catalog = state_->catalog();
  return catalog.NamesOf(catalog.ImagesByName());
}

std::vector<std::pair<std::string, std::string>> Database::VerifiedPairs() const {
  const Catalog& catalog = state_->catalog();
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.IsAccepted() && record.IsPublished()) {
      pairs.emplace_back(std::minmax(catalog.images.at(pair.first).name,
                                     catalog.images.at(pair.second).name, NaturalLess));
    }
  }
  std::ranges::sort(pairs, [](const auto& a, const auto& b) {
    return a.first == b.first ? NaturalLess(a.second, b.second) : NaturalLess(a.first, b.first);
  });
  return pairs;
}

Camera Database::CameraOf(const std::string& image) const {
  return state_->catalog().CameraOf(state_->IdOf(image));
}

std::optional<GpsFix> Database::GpsOf(const std::string& image) const {
  return state_->GpsOf(state_->IdOf(image));
}

Features Database::FeaturesOf(const std::string& image) const {
  return state_->FeaturesOf(state_->IdOf(image));
}

Matches Database::MatchesOf(const std::string& first, const std::string& second) const {
  const ImageId from = state_->IdOf(first);
  return state_->MatchesOf(from, state_->IdOf(second));
}

TwoViewGeometry Database::GeometryOf(const std::string& first, const std::string& second) const {
  const ImageId from = state_->IdOf(first);
  return state_->PublishedGeometryOf(from, state_->IdOf(second));
}

TrackObservations Database::Tracks() const {
  return ReadTrackObservations(*state_, state_->catalog().ImagesByName());
}

Model Database::StoredModel(std::size_t piece) const {
  auto [model, context] = ReadCurrentModel(*state_, AvailableCores());
  if (piece >= model.pieces.size())
    state_->Fail(
        fmt::format("its model has {} piece(s), and so no piece {}", model.pieces.size(), piece));
  ModelPiece& chosen = model.pieces[piece];
  const std::map<CameraId, Camera> cameras = context.RefinedCamerasOf(chosen);
  Model result;
  std::unordered_map<std::uint32_t, std::uint32_t> numbers;
  for (const auto& [id, pose] : chosen.images) {
    numbers.emplace(id, result.names.size());
    result.names.push_back(context.images.at(id).name);
    result.poses.push_back(pose);
    result.cameras.push_back(cameras.at(context.images.at(id).camera));
  }
  for (std::uint32_t point = 0; point < chosen.points.size(); ++point) {
    for (const auto [id, feature] : chosen.points.ObservationsOf(point)) {
      const Keypoint& keypoint = context.images.at(id).keypoints[feature];
      result.observations.track.push_back(point);
      result.observations.image.push_back(numbers.at(id));
      result.observations.feature.push_back(feature);
      result.observations.xy.push_back({keypoint.x, keypoint.y});
    }
  }
  result.points = std::move(chosen.points.positions);
  result.colours = std::move(chosen.points.colours);
  result.errors_px = std::move(chosen.points.errors_px);
  return result;
}

}  // namespace tiepoint
