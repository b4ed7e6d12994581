#include "store/stale_pairs.h"

#include <algorithm>

#include "base/even_sample.h"
#include "database/features.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/estimation/scoring.h"
#include "store/oriented_pairs.h"
#include "store/pair_inputs.h"

namespace tiepoint {
namespace {

constexpr std::size_t kInliersSampledPerForeignPair = 16;
// This is twice COLMAP's default threshold, so a camera that was only refined keeps its pairs.
constexpr double kMaxEpipolarErrorOfForeignInlierPx = 8;

// A few inliers of a foreign calibrated pair, with their keypoints and its essential matrix.
struct InlierSample {
  // Tells whether the matrix explains at least half of them through the cameras as they are now.
  bool FitsCameras(const Catalog& catalog) const {
    Matches in_order(inliers.size());
    for (std::uint32_t i = 0; i < in_order.size(); ++i) in_order[i] = {i, i};
    const Correspondences bearings({&catalog.CameraOf(pair.first), first_points},
                                   {&catalog.CameraOf(pair.second), second_points}, in_order);
    const Fundamental model{Eigen::Matrix<double, 3, 3, Eigen::RowMajor>(essential.data())};
    return 2 * Inliers(model, bearings, kMaxEpipolarErrorOfForeignInlierPx).size() >=
           inliers.size();
  }

  ImagePair pair;
  Matrix3 essential;
  Matches inliers = {};
  std::vector<Keypoint> first_points = {};
  std::vector<Keypoint> second_points = {};
};

// Returns a sample without its keypoints, or nothing if the pair has no essential matrix to test.
std::optional<InlierSample> SampleInliers(Connection& db, const Catalog& catalog, ImagePair pair) {
  if (!IsSupportedCameraModel(catalog.CameraOf(pair.first).model) ||
      !IsSupportedCameraModel(catalog.CameraOf(pair.second).model))
    return std::nullopt;
  const TwoViewGeometry geometry = ReadVerifiedGeometry(db, pair);
  if (geometry.kind != PairKind::kCalibrated || !geometry.essential) return std::nullopt;
  RequireMatchIndicesInRange(db, catalog, geometry.inliers, pair.first, pair.second);
  InlierSample sample{pair, *geometry.essential};
  sample.inliers = EvenSample(geometry.inliers, kInliersSampledPerForeignPair);
  return sample;
}

// Fills in the samples' keypoints. It reads each image once, however many pairs it is in.
void LoadKeypointsOfSamples(Connection& db, std::vector<InlierSample>& samples) {
  std::map<ImageId, std::vector<InlierSample*>> samples_of;
  for (InlierSample& sample : samples) {
    samples_of[sample.pair.first].push_back(&sample);
    samples_of[sample.pair.second].push_back(&sample);
  }
  for (const auto& [id, its_samples] : samples_of) {
    const std::vector<Keypoint> keypoints = ToKeypoints(ReadKeypoints(db, id));
    for (InlierSample* sample : its_samples) {
      for (const Match match : sample->inliers) {
        if (id == sample->pair.first) sample->first_points.push_back(keypoints.at(match.first));
        if (id == sample->pair.second) sample->second_points.push_back(keypoints.at(match.second));
      }
    }
  }
}

}  // namespace

std::set<ImagePair> FindPairsWithStaleGeometry(Connection& db, const Catalog& catalog) {
  FeaturesHashes hashes(catalog, [&](ImageId id) { return HashOf(ReadKeypoints(db, id).values); });
  std::set<ImagePair> stale;
  std::vector<InlierSample> samples;
  for (const auto& [pair, record] : catalog.pairs) {
    if (!record.IsVerified()) continue;
    if (!catalog.HasFeatures(pair)) {
      stale.insert(pair);
    } else if (record.geometry_provenance) {
      const VerificationInputs inputs(catalog, hashes.OrderByContent(pair));
      if (!HaveSameFeaturesAndCameras(record.geometry_provenance->inputs, inputs.Digest()))
        stale.insert(pair);
    } else if (std::optional<InlierSample> sample = SampleInliers(db, catalog, pair)) {
      samples.push_back(std::move(*sample));
    }
  }
  LoadKeypointsOfSamples(db, samples);
  for (const InlierSample& sample : samples) {
    if (!sample.FitsCameras(catalog)) stale.insert(sample.pair);
  }
  return stale;
}

}  // namespace tiepoint
