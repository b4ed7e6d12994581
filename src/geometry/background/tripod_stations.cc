// Photos are grouped by leader clustering: each joins the station of an earlier photo, its leader,
// in which enough of its sampled keypoints recur, or else becomes a leader itself. The leaders that
// are worth a comparison are found by geometric hashing. Each sampled keypoint has a key, made from
// its coarse position, scale and angle, and votes for the leaders that have the same key.

#include "geometry/background/tripod_stations.h"

#include <Eigen/Cholesky>
#include <optional>

#include "base/median.h"

namespace tiepoint {
namespace {

// A tripod may move the picture by this share of its long side, which is about half a degree.
constexpr float kMaxJitterPerLongSide = 0.01f;
// A photo joins a station if the keypoints of this many cells recur. About two in three do on a
// background, so that must fill 15% of the picture. Anything smaller is left to the overlay filter.
constexpr int kMinRecurringCells = 24;
// Rounding to keys loses up to half of the recurring keypoints' votes.
constexpr int kMinVotesForLeader = kMinRecurringCells / 2;
// A photo is compared with at most this many leaders, those with the most votes.
constexpr std::size_t kMaxLeadersCompared = 4;
// A key's steps are several times what jitter and noise can change.
constexpr int kKeyStepsPerSide = 32;
constexpr int kKeyAngleSteps = 8;
constexpr int kKeyScaleSteps = 4;
constexpr int kKeyCount = kKeyStepsPerSide * kKeyStepsPerSide * kKeyAngleSteps * kKeyScaleSteps;

int GeometricKeyOf(const Keypoint& point, const KeypointSample& sample) {
  const auto step_of = [](float share, int steps) { return FloorWithin(share * steps, steps - 1); };
  const auto fraction_of = [](float value) { return value - std::floor(value); };
  // The half step keeps the common upright angles away from a boundary.
  const float turns = point.angle / (2 * std::numbers::pi_v<float>)+0.5f / kKeyAngleSteps;
  int key = step_of(point.x / sample.width, kKeyStepsPerSide);
  key = key * kKeyStepsPerSide + step_of(point.y / sample.height, kKeyStepsPerSide);
  key = key * kKeyAngleSteps + step_of(fraction_of(turns), kKeyAngleSteps);
  return key * kKeyScaleSteps +
         step_of(fraction_of(std::log2(point.scale) / kKeyScaleSteps), kKeyScaleSteps);
}

// A sampled keypoint, and the offset to the like one that the leader has in the same cell.
struct OffsetToLeader {
  Keypoint point;
  Eigen::Vector2f offset;
  float tolerance_px;
};

std::vector<OffsetToLeader> OffsetsWithinJitter(const KeypointSample& photo,
                                                const KeypointSample& leader) {
  const float max_jitter_px = kMaxJitterPerLongSide * std::max(photo.width, photo.height);
  std::vector<OffsetToLeader> offsets;
  for (int cell = 0; cell < kPictureCellCount; ++cell) {
    const Keypoint& point = photo.by_cell[cell];
    const Eigen::Vector2f offset = PixelOfKeypoint(leader.by_cell[cell]) - PixelOfKeypoint(point);
    if (offset.norm() < max_jitter_px && HaveSameScaleAndAngle(point, leader.by_cell[cell]))
      offsets.push_back({point, offset, RecurrenceTolerancePx(point, photo.pixel_size)});
  }
  return offsets;
}

bool IsExplainedBy(const TripodJitter& jitter, const OffsetToLeader& each, float tolerances) {
  return (jitter.ToFirstPhoto(each.point) - PixelOfKeypoint(each.point) - each.offset).norm() <
         tolerances * each.tolerance_px;
}

bool ExplainsEnough(const TripodJitter& jitter, std::span<const OffsetToLeader> offsets) {
  return std::ranges::count_if(offsets, [&](const OffsetToLeader& each) {
           return IsExplainedBy(jitter, each, 1);
         }) >= kMinRecurringCells;
}

// Refits the jitter by least squares to the offsets that it explains within so many tolerances.
void RefitJitter(std::span<const OffsetToLeader> offsets, float tolerances, TripodJitter& jitter) {
  // The damping holds still the parameters that a background in one corner leaves open.
  constexpr float kDamping = 0.01f;
  Eigen::Matrix<float, 8, 8> normal = kDamping * Eigen::Matrix<float, 8, 8>::Identity();
  Eigen::Matrix<float, 8, 1> gradient = kDamping * jitter.parameters;
  for (const OffsetToLeader& each : offsets) {
    if (!IsExplainedBy(jitter, each, tolerances)) continue;
    const Eigen::Matrix<float, 2, 8> basis = jitter.BasisAt(PixelOfKeypoint(each.point));
    normal += basis.transpose().lazyProduct(basis);
    gradient += basis.transpose() * each.offset;
  }
  jitter.parameters = normal.llt().solve(gradient);
}

// Returns the jitter between a photo and a leader, or nothing if the camera has moved.
std::optional<TripodJitter> FitJitter(const KeypointSample& photo, const KeypointSample& leader) {
  if (photo.width != leader.width || photo.height != leader.height) return std::nullopt;
  const std::vector<OffsetToLeader> offsets = OffsetsWithinJitter(photo, leader);
  if (std::ssize(offsets) < kMinRecurringCells) return std::nullopt;
  TripodJitter jitter{.image_size = Eigen::Vector2i(photo.width, photo.height).cast<float>()};
  // No motion is tried first, or a large object that has barely turned would pass for jitter.
  if (!ExplainsEnough(jitter, offsets)) {
    for (const int axis : {0, 1}) {
      std::vector<float> shifts(offsets.size());
      std::ranges::transform(offsets, shifts.begin(),
                             [axis](const OffsetToLeader& each) { return each.offset[axis]; });
      jitter.parameters[axis] = MedianOrZero(std::move(shifts));
    }
    RefitJitter(offsets, 4, jitter);
  }
  for (const float tolerances : {2.0f, 1.5f, 1.0f}) RefitJitter(offsets, tolerances, jitter);
  return ExplainsEnough(jitter, offsets) ? std::optional(jitter) : std::nullopt;
}

// Finds the leaders that share keys with a photo. They are numbered in the order of their adding.
class LeaderIndex {
 public:
  void Add(std::span<const int> keys) {
    for (const int key : keys) leaders_by_key_[key].push_back(votes_.size());
    votes_.push_back(0);
  }

  std::vector<std::size_t> MostVotedFor(std::span<const int> keys) {
    std::ranges::fill(votes_, 0);
    std::vector<std::size_t> leaders;
    for (const int key : keys) {
      for (const std::uint32_t leader : leaders_by_key_[key]) {
        if (++votes_[leader] == kMinVotesForLeader) leaders.push_back(leader);
      }
    }
    std::ranges::stable_sort(leaders, std::greater(), [&](std::size_t i) { return votes_[i]; });
    leaders.resize(std::min(leaders.size(), kMaxLeadersCompared));
    return leaders;
  }

 private:
  std::vector<std::vector<std::uint32_t>> leaders_by_key_{std::size_t{kKeyCount}};
  std::vector<std::uint16_t> votes_;
};

}  // namespace

KeypointSample SampleKeypoints(const View& view) {
  KeypointSample sample{view.camera->width, view.camera->height, view.pixel_size};
  for (const Keypoint& point : view.keypoints) {
    Keypoint& first = sample.by_cell[PictureCellOf(point, *view.camera)];
    if (first.scale == 0) first = point;
  }
  return sample;
}

Eigen::Matrix<float, 2, 8> TripodJitter::BasisAt(const Eigen::Vector2f& pixel) const {
  const Eigen::Vector2f centred = (2 * pixel - image_size) / image_size.maxCoeff();
  const float x = centred.x();
  const float y = centred.y();
  return Eigen::Matrix<float, 2, 8>{{1, 0, x, y, 0, 0, x * x, x * y},
                                    {0, 1, 0, 0, x, y, x * y, y * y}};
}

std::vector<TripodStation> FindTripodStations(std::span<const KeypointSample> samples) {
  std::vector<TripodStation> stations;
  LeaderIndex leaders;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const KeypointSample& photo = samples[index];
    std::vector<int> keys;
    for (const Keypoint& point : photo.by_cell) {
      if (point.scale > 0) keys.push_back(GeometricKeyOf(point, photo));
    }
    std::optional<TripodJitter> jitter;
    for (const std::size_t leader : leaders.MostVotedFor(keys)) {
      jitter = FitJitter(photo, samples[stations[leader].front().index]);
      if (!jitter) continue;
      stations[leader].push_back({index, *jitter});
      break;
    }
    if (jitter) continue;
    leaders.Add(keys);
    stations.push_back({{index, {}}});
  }
  std::erase_if(stations, [](const TripodStation& station) { return station.size() < 2; });
  return stations;
}

}  // namespace tiepoint
