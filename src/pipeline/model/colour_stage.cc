#include "pipeline/model/colour_stage.h"

#include <algorithm>
#include <unordered_map>

#include "base/fail.h"
#include "base/memory_semaphore.h"
#include "base/openmp_for.h"
#include "image/photo.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr Colour kColourOfUnseenPoint{128, 128, 128};

// Returns the photo's colour at each keypoint. Throws an Error that names the photo if it cannot.
std::vector<Colour> ReadColoursOfKeypoints(const ModelImage& image, const Camera& camera,
                                           const fs::path& photo_folder,
                                           MemorySemaphore& semaphore) {
  if (photo_folder.empty()) Fail("the database does not say where the photos are");
  const fs::path path = photo_folder / image.name;
  return WithErrorSubject(path.string(), [&] {
    if (!IsSafeRelativePath(image.name)) Fail("it lies outside the photo folder");
    return WithColoursOfPhoto(path, semaphore, [&](const ColourImage& photo) {
      photo.RequireSize(camera.width, camera.height);
      std::vector<Colour> colours;
      colours.reserve(image.keypoints.size());
      for (const Keypoint& keypoint : image.keypoints)
        colours.push_back(photo.At(keypoint.x, keypoint.y));
      return colours;
    });
  });
}

// The colours of an image's keypoints, or else why they are unknown.
struct KeypointColours {
  std::vector<Colour> colours;
  std::string problem;
};

Colour MeanColourOf(std::span<const PointObservation> observations,
                    const std::unordered_map<std::uint32_t, KeypointColours>& by_image) {
  std::array<std::size_t, 3> sums{};
  std::size_t count = 0;
  for (const auto [image, feature] : observations) {
    const std::vector<Colour>& colours = by_image.at(image).colours;
    if (colours.empty()) continue;
    for (std::size_t channel = 0; channel < sums.size(); ++channel)
      sums[channel] += colours[feature][channel];
    ++count;
  }
  if (count == 0) return kColourOfUnseenPoint;
  const auto mean = [&](std::size_t sum) {
    return static_cast<std::uint8_t>((sum + count / 2) / count);
  };
  return {mean(sums[0]), mean(sums[1]), mean(sums[2])};
}

}  // namespace

std::size_t ColourPoints(SparseModel& model, const ModelContext& context,
                         const fs::path& photo_folder, Runtime& runtime) {
  std::vector<std::uint32_t> placed;
  std::unordered_map<std::uint32_t, KeypointColours> by_image;
  for (const ModelPiece& piece : model.pieces) {
    for (const PlacedImage& one : piece.images) {
      placed.push_back(one.image);
      by_image[one.image] = {};
    }
  }
  runtime.progress().Begin("colour", placed.size(), "images");
  MemorySemaphore semaphore(runtime.memory().decoding_bytes);
  OpenMpParallelFor(placed.size(), runtime.threads(), [&](std::size_t i) {
    runtime.ThrowIfStopped();
    const ModelImage& image = context.images.at(placed[i]);
    KeypointColours& result = by_image.at(placed[i]);
    try {
      result.colours =
          ReadColoursOfKeypoints(image, context.cameras.at(image.camera), photo_folder, semaphore);
    } catch (const Error& error) {
      result.problem = error.what();
    }
    runtime.progress().Step();
  });
  for (ModelPiece& piece : model.pieces) {
    ModelPoints& points = piece.points;
    points.colours.resize(points.size());
    OpenMpParallelForInChunks(points.size(), runtime.threads(), [&](std::size_t point) {
      points.colours[point] = MeanColourOf(points.ObservationsOf(point), by_image);
    });
  }
  std::erase_if(placed, [&](std::uint32_t image) { return by_image[image].problem.empty(); });
  if (placed.empty()) return 0;
  runtime.progress().Warning(
      fmt::format("{}; the points get no colour from {} photo(s), and --images says where they are",
                  by_image[placed[0]].problem, placed.size()));
  return placed.size();
}

}  // namespace tiepoint
