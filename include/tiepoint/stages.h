#pragma once

// The stages one at a time, in memory. An extractor or a matcher serves one call at a time; for
// threads that work side by side, make one each.

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "tiepoint/api.h"
#include "tiepoint/camera.h"
#include "tiepoint/device.h"
#include "tiepoint/gps.h"
#include "tiepoint/image_view.h"
#include "tiepoint/options.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

// One device, named as for `--device`. Throws if it cannot be used.
TIEPOINT_API Device ChooseDevice(std::string_view name = "auto");

// As stored: EXIF's orientation is not applied.
struct GreyPhoto {
  Camera camera;                     // With the photo's size, and EXIF's focal length or a guess.
  std::vector<std::uint8_t> pixels;  // Row by row.
  std::vector<std::uint8_t> mask;    // 0 where it is transparent. Empty if it is nowhere.
  std::optional<GpsFix> gps;

  ImageView View() const { return ViewOf(pixels); }
  ImageView MaskView() const { return mask.empty() ? ImageView{} : ViewOf(mask); }

 private:
  ImageView ViewOf(const std::vector<std::uint8_t>& values) const {
    return {values.data(), camera.width, camera.height, static_cast<std::size_t>(camera.width)};
  }
};

TIEPOINT_API GreyPhoto ReadPhoto(const std::filesystem::path& file);

class TIEPOINT_API FeatureExtractor {
 public:
  // 0 threads are one for each core.
  explicit FeatureExtractor(const FeatureOptions& options = {}, Device device = ChooseDevice(),
                            int threads = 0);
  FeatureExtractor(FeatureExtractor&&) noexcept;
  FeatureExtractor& operator=(FeatureExtractor&&) noexcept;
  ~FeatureExtractor();

  // Replaces `features`, highest rank first. None lies where `mask`, which is 8-bit grey of the
  // image's size, is 0. Further calls with one size of image and the same `features` allocate
  // nothing. Pixels on a GPU are read once the work queued in CUDA's default stream is done.
  void Extract(const ImageView& image, Features& features, const ImageView& mask = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// What is known of two images' geometry: either matrix or both, as in TwoViewGeometry.
struct MatchGuide {
  std::optional<Matrix3> fundamental = {};
  std::optional<Matrix3> homography = {};
  double max_error = 2;  // In pixels: the Sampson distance, or the transfer error in the second.
  std::optional<Camera> first_camera = {};  // To undistort the keypoints with.
  std::optional<Camera> second_camera = {};
};

// Exact nearest neighbours: every device gives the same matches, best ratio first.
class TIEPOINT_API FeatureMatcher {
 public:
  explicit FeatureMatcher(const MatchOptions& options = {}, Device device = ChooseDevice(),
                          int threads = 0);
  FeatureMatcher(FeatureMatcher&&) noexcept;
  FeatureMatcher& operator=(FeatureMatcher&&) noexcept;
  ~FeatureMatcher();

  Matches Match(const Features& first, const Features& second);

  // Only the candidates that the guide allows compete.
  Matches Match(const Features& first, const Features& second, const MatchGuide& guide);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct VerifiedPair {
  PairOutcome outcome = PairOutcome::kNoConsistentGeometry;
  TwoViewGeometry geometry;  // Empty unless the outcome is kVerified.
};

// `matches` come best first. Scales and angles are used to dismiss wrong matches, so give keypoints
// that follow other conventions a scale of 0. For any number of threads at once.
TIEPOINT_API VerifiedPair VerifyMatches(const Camera& first_camera,
                                        const std::vector<Keypoint>& first,
                                        const Camera& second_camera,
                                        const std::vector<Keypoint>& second, const Matches& matches,
                                        const VerifyOptions& options = {});

}  // namespace tiepoint
