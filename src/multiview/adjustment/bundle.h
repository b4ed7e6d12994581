#pragma once

// The problem that bundle adjustment solves. It minimises
//
//   1/2 sum over measurements of s^2 log(1 + |w (pixel(R (X - c)) - xy)|^2 / s^2)
//   + 1/2 sum over free intrinsics of ((value - prior) / sigma)^2,
//
// where the first sum is Cauchy's loss with the scale s, and w is a measurement's weight.

#include <Eigen/Geometry>
#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "base/large_buffer.h"
#include "geometry/solvers/models.h"
#include "multiview/adjustment/bundle_rigs.h"
#include "tiepoint/camera.h"

namespace tiepoint {

// A parameter of a camera that may change, with a Gaussian prior that holds it where the images do
// not determine it.
struct FreeIntrinsic {
  // This is an index into the camera's parameters.
  int index;
  double prior;
  double sigma;
};

// For the camera models with the most parameters, that leaves no room for the principal point.
constexpr int kMaxFreeIntrinsics = 10;

struct BundleCamera {
  Camera camera;
  // This has at most kMaxFreeIntrinsics elements. The other parameters stay as they are.
  std::vector<FreeIntrinsic> free_intrinsics = {};
};

// What adjustment may change of a pose.
enum class PoseFreedom : std::uint8_t { kFree, kRotationOnly, kFixed };

struct BundleImage {
  // This is an index into the bundle's cameras.
  std::uint32_t camera = 0;
  CameraPose pose = {};
  PoseFreedom freedom = PoseFreedom::kFree;
};

// Where an image shows a point.
struct Measurement {
  std::uint32_t image;
  // This is the keypoint's index in the image, which adjustment only carries along.
  std::uint32_t feature;
  float x;
  float y;
  // This is the inverse of the keypoint's uncertainty in pixels.
  float weight;
};

// Tracks as measurements. A track has two or more, of different images in ascending order.
struct MeasuredTracks {
  std::size_t size() const { return starts.size() - 1; }

  std::span<const Measurement> operator[](std::size_t track) const {
    return std::span(measurements).subspan(starts[track], starts[track + 1] - starts[track]);
  }

  void Add(std::span<const Measurement> track) {
    measurements.insert(measurements.end(), track.begin(), track.end());
    starts.push_back(static_cast<std::uint32_t>(measurements.size()));
  }

  // Each track begins at this index of `measurements`, and the last element is where they all end.
  std::vector<std::uint32_t> starts = {0};
  LargeVector<Measurement> measurements = {};
};

// Points of the world, each with the track that shows it.
struct MeasuredPoints {
  std::size_t size() const { return positions.size(); }

  std::vector<Eigen::Vector3d> positions = {};
  MeasuredTracks tracks = {};
};

// An image or a camera that has no measurements stays as it is. Nothing fixes the frame but the
// fixed poses, if there are any: the steps are damped, and so it drifts little.
struct Bundle {
  std::vector<BundleCamera> cameras = {};
  std::vector<BundleImage> images = {};
  MeasuredPoints points = {};
  BundleRigs rigs = {};
};

struct AdjustmentOptions {
  double loss_scale = 1;
  int max_iterations = 20;
  // The adjustment ends when a step lowers the cost by less than this share of it.
  double function_tolerance = 1e-4;
  int threads = 1;
  // A stop request makes the adjustment throw Interrupted.
  std::stop_token stop = {};
};

struct AdjustmentSummary {
  double initial_cost = 0;
  double final_cost = 0;
  int iterations = 0;
};

// Any solver of the problem. The tests and the benchmark have a plain one on Ceres, which knows no
// rigs.
using BundleAdjuster = std::function<AdjustmentSummary(Bundle&, const AdjustmentOptions&)>;

}  // namespace tiepoint
