#include "pipeline/images/learned_features.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "features/extractor.h"
#include "features/working_size.h"

namespace tiepoint {
namespace {

// How an upright working image lies in the working image as the file stores it.
struct UprightFrame {
  UprightFrame(const WorkingImageSize& stored, int orientation) : angle(UprightAngle(orientation)) {
    const Eigen::Matrix2f turn = Eigen::Rotation2Df(angle).matrix().array().round();
    const Eigen::Vector2f stored_size(stored.width, stored.height);
    size = turn.cwiseAbs() * stored_size;
    to_stored.linear() = turn;
    to_stored.translation() = (stored_size - turn * size) / 2;
  }

  float angle;
  Eigen::Vector2f size;
  Eigen::Isometry2f to_stored = Eigen::Isometry2f::Identity();
};

// Calls `add(index, share)` for each of `from` pixels in a line that pixel `index` of `to` covers.
template <class Add>
void ForEachCoveredPixel(int index, int to, int from, const Add& add) {
  const std::int64_t begin = std::int64_t{index} * from;
  const std::int64_t end = begin + from;
  for (std::int64_t pixel = begin / to; pixel * to < end; ++pixel) {
    const std::int64_t overlap = std::min(end, (pixel + 1) * to) - std::max(begin, pixel * to);
    add(pixel, static_cast<float>(overlap) / static_cast<float>(from));
  }
}

void RequireUsableFeatures(const Features& features, const ColourImage& image) {
  if (features.keypoints.size() != features.descriptors.size()) {
    Fail("the extractor gave {} keypoints but {} descriptors", features.keypoints.size(),
         features.descriptors.size());
  }
  if (!features.keypoints.empty() && features.descriptors.type() != FeatureType::kLearned)
    Fail("the extractor gave {} descriptors, not floats", Name(features.descriptors.type()));
  // Refinement may move a keypoint just over the edge.
  const auto is_within = [](float position, int side) {
    return position >= -1 && position <= side + 1;
  };
  for (const Keypoint& point : features.keypoints) {
    if (!is_within(point.x, image.width) || !is_within(point.y, image.height)) {
      Fail("the extractor gave the keypoint ({}, {}), outside its image of {}x{}", point.x, point.y,
           image.width, image.height);
    }
    if (!(point.scale >= 0) || !std::isfinite(point.scale + point.angle))
      Fail("the extractor gave the scale {} with the angle {}", point.scale, point.angle);
  }
}

}  // namespace

// Each new pixel is the mean of exactly the area that it covers. Downscale() covers whole pixels,
// which would move keypoints by up to half of one.
ColourImage UprightWorkingImageOf(const ColourImage& photo, int orientation,
                                  const FeatureOptions& options) {
  const WorkingImageSize stored = WorkingImageSizeOf(options, photo.width, photo.height);
  const UprightFrame frame(stored, orientation);
  const Eigen::Isometry2f to_upright = frame.to_stored.inverse();
  ColourImage upright{
      static_cast<int>(frame.size.x()), static_cast<int>(frame.size.y()),
      MakeLargeBuffer<Colour>(static_cast<std::size_t>(stored.width) * stored.height)};
  std::vector<float> line(std::size_t{3} * photo.width);
  for (int y = 0; y < stored.height; ++y) {
    std::ranges::fill(line, 0.0f);
    ForEachCoveredPixel(y, stored.height, photo.height, [&](std::int64_t row, float share) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(&photo.pixels[row * photo.width]);
      for (std::size_t i = 0; i < line.size(); ++i) line[i] += share * bytes[i];
    });
    for (int x = 0; x < stored.width; ++x) {
      std::array<float, 3> mean{};
      ForEachCoveredPixel(x, stored.width, photo.width, [&](std::int64_t column, float share) {
        for (int c = 0; c < 3; ++c) mean[c] += share * line[3 * column + c];
      });
      const Eigen::Vector2i at = (to_upright * Eigen::Vector2f(x + 0.5f, y + 0.5f)).cast<int>();
      Colour& pixel = upright.pixels[static_cast<std::size_t>(at.y()) * upright.width + at.x()];
      for (int c = 0; c < 3; ++c) pixel[c] = static_cast<std::uint8_t>(std::lrint(mean[c]));
    }
  }
  return upright;
}

Features ExtractLearnedFeatures(const job::LearnedExtractor& extractor, const ColourImage& working,
                                const DecodedPhoto& photo, const FeatureOptions& options) {
  const Features found = extractor.extract({working.pixels.get(), working.width, working.height,
                                            working.width * sizeof(Colour), PixelFormat::kRgb8});
  RequireUsableFeatures(found, working);
  const ImageOrigin& origin = photo.origin;
  const WorkingImageSize stored =
      WorkingImageSizeOf(options, photo.photo.pixels.width(), origin.height);
  const UprightFrame frame(stored, origin.orientation);
  const KeypointConstraints constraints{photo.photo.opacity.View()};
  std::vector<Keypoint> keypoints;
  std::vector<LearnedDescriptor> descriptors;
  for (std::size_t i = 0;
       i < found.keypoints.size() && std::ssize(keypoints) < options.max_features; ++i) {
    const Keypoint& given = found.keypoints[i];
    const Eigen::Vector2f at = frame.to_stored * Eigen::Vector2f(given.x, given.y);
    const Keypoint point{at.x() * stored.downscale_x, at.y() * stored.downscale_y,
                         given.scale * stored.downscale_x, given.angle + frame.angle};
    if (!constraints.MaskAllows(point)) continue;
    keypoints.push_back(point);
    descriptors.push_back(found.descriptors.As<LearnedDescriptor>()[i]);
  }
  return {std::move(keypoints), descriptors};
}

}  // namespace tiepoint
