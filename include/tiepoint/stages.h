#pragma once

// Extraction, matching and verification on values in memory, without a database. An extractor or a
// matcher serves one call at a time, so give each of several threads its own.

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

// Returns the one device that `name` stands for, as with `--device`: "auto", "cpu", "cuda[:N]" or
// "opencl[:N]". Throws an Error if it cannot be used.
TIEPOINT_API Device ChooseDevice(std::string_view name = "auto");

// A photo decoded to 8-bit grey, without applying EXIF's orientation.
struct GreyPhoto {
  // This has the photo's size, and the focal length from EXIF or else a guess.
  Camera camera;
  // These are the grey values, row by row and without padding.
  std::vector<std::uint8_t> pixels;
  // This is 0 for each transparent pixel. It is empty if the photo has none.
  std::vector<std::uint8_t> mask;
  std::optional<GpsFix> gps;

  // These return the pixels and the mask as FeatureExtractor::Extract() takes them.
  ImageView View() const { return ViewOf(pixels); }
  ImageView MaskView() const { return mask.empty() ? ImageView{} : ViewOf(mask); }

 private:
  ImageView ViewOf(const std::vector<std::uint8_t>& values) const {
    return {values.data(), camera.width, camera.height, static_cast<std::size_t>(camera.width)};
  }
};

// Reads a photo in any format that a job reads. Throws an Error that names the file if it cannot.
TIEPOINT_API GreyPhoto ReadPhoto(const std::filesystem::path& file);

// Finds SIFT or SURF features in images. It keeps its working memory from one call to the next.
class TIEPOINT_API FeatureExtractor {
 public:
  // `threads` is the number of CPU threads to use, where 0 means one for each core.
  explicit FeatureExtractor(const FeatureOptions& options = {}, Device device = ChooseDevice(),
                            int threads = 0);
  FeatureExtractor(FeatureExtractor&&) noexcept;
  FeatureExtractor& operator=(FeatureExtractor&&) noexcept;
  ~FeatureExtractor();

  // Replaces `features` with those of the image, highest rank first. If a mask is given, it is
  // 8-bit grey and of the image's size, and no feature lies where it is 0.
  //
  // Later calls with the same size of image and the same `features` allocate nothing, except
  // through OpenCL. Pixels on a GPU are read after the work that is queued in CUDA's default
  // stream.
  void Extract(const ImageView& image, Features& features, const ImageView& mask = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Turns float descriptors of any length into learned ones, which the matcher compares by the same
// angles. Of 128 values the last is left out. Descriptors on a GPU are quantised there, to the same
// bytes, after the work that is queued in CUDA's default stream. Throws if a value is not finite.
TIEPOINT_API Descriptors QuantiseDescriptors(const FloatDescriptorView& descriptors);

// The two-view geometry that limits where guided matching looks. It needs a fundamental matrix, a
// homography or both, in the conventions of TwoViewGeometry.
struct MatchGuide {
  std::optional<Matrix3> fundamental = {};
  std::optional<Matrix3> homography = {};
  // A candidate's error may be at most this many of the keypoints' own pixels. The error is the
  // Sampson distance for the fundamental matrix, and the transfer error in the second image for the
  // homography.
  double max_error = 2;
  // The matrices act on undistorted pixels, so give the cameras if the keypoints are distorted.
  std::optional<Camera> first_camera = {};
  std::optional<Camera> second_camera = {};
};

// Matches descriptors by exact nearest neighbours, so every device gives the same matches.
class TIEPOINT_API FeatureMatcher {
 public:
  // `threads` is the number of CPU threads to use, where 0 means one for each core.
  explicit FeatureMatcher(const MatchOptions& options = {}, Device device = ChooseDevice(),
                          int threads = 0);
  FeatureMatcher(FeatureMatcher&&) noexcept;
  FeatureMatcher& operator=(FeatureMatcher&&) noexcept;
  ~FeatureMatcher();

  // Returns the raw matches between two images' features, best distance ratio first.
  Matches Match(const Features& first, const Features& second);

  // Matches likewise, but compares each feature only with those that the guide allows.
  Matches Match(const Features& first, const Features& second, const MatchGuide& guide);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The result of VerifyMatches(): a two-view geometry, or the reason why there is none.
struct VerifiedPair {
  PairOutcome outcome = PairOutcome::kNoConsistentGeometry;
  // This is empty unless the outcome is kVerified.
  TwoViewGeometry geometry;
};

// Says how far VerifyMatches() may rely on the cameras that it is given.
enum class CameraTrust : std::uint8_t {
  // A known focal length is a prior, as from EXIF, and the distortion may be wrong.
  kPrior,
  // All parameters are right, as a job takes those of `--camera-params` to be.
  kExact,
};

// Finds the two-view geometry of two images among their matches, which must come best first. Any
// number of threads may call it at once.
//
// The keypoints' scales and angles help to dismiss wrong matches. If yours follow other conventions
// than Keypoint's, set their scales to 0.
TIEPOINT_API VerifiedPair VerifyMatches(const Camera& first_camera,
                                        const std::vector<Keypoint>& first,
                                        const Camera& second_camera,
                                        const std::vector<Keypoint>& second, const Matches& matches,
                                        const VerifyOptions& options = {},
                                        CameraTrust trust = CameraTrust::kPrior);

}  // namespace tiepoint
