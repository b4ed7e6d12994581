#include "tiepoint/stages.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/fail.h"
#include "base/feature_types.h"
#include "base/file.h"
#include "features/extractor.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/verification/make_guide.h"
#include "geometry/verification/stored_geometry.h"
#include "geometry/verification/verify.h"
#include "image/photo.h"
#include "matching/matcher.h"
#include "matching/quantise.h"
#include "pipeline/runtime/device_choice.h"
#include "resources.h"

namespace tiepoint {
namespace {

std::vector<std::uint8_t> BytesOf(const GreyImage& image) {
  return {image.Row(0), image.Row(0) + image.size()};
}

View CheckedViewOf(const Camera& camera, const std::vector<Keypoint>& keypoints) {
  if (const std::string problem = WhyCameraIsInvalid(camera); !problem.empty())
    Fail("a camera cannot be used: {}", problem);
  View view{&camera, keypoints, 1, true};
  for (const auto& [x, y, scale, angle] : keypoints) {
    if (!std::isfinite(x + y + scale + angle)) Fail("a keypoint is not finite");
    if (scale <= 0) view.has_keypoint_scales_and_angles = false;
  }
  return view;
}

void RequireFiniteNonzeroMatrix(const std::optional<Matrix3>& matrix, std::string_view name) {
  if (matrix && !std::isnormal(ToEigen(*matrix).stableNorm()))
    Fail("the guide's {} matrix is zero, or not finite", name);
}

GuideWithPoints CheckedGuide(const MatchGuide& given, const Features& first,
                             const Features& second) {
  if (!given.fundamental && !given.homography)
    Fail("a guide needs a fundamental matrix or a homography");
  Require(given.max_error >= 1e-3 && given.max_error <= 1e6, "max-error", given.max_error,
          "from 0.001 to 1000000");
  RequireFiniteNonzeroMatrix(given.fundamental, "fundamental");
  RequireFiniteNonzeroMatrix(given.homography, "homography");
  // Making a view checks the camera and the keypoints.
  if (given.first_camera) CheckedViewOf(*given.first_camera, first.keypoints);
  if (given.second_camera) CheckedViewOf(*given.second_camera, second.keypoints);
  return ConvertPixelGuide(given, first.keypoints, second.keypoints);
}

void RequireDescriptorPerKeypoint(const Features& features) {
  if (features.descriptors.size() == features.keypoints.size()) return;
  Fail("there are {} keypoints but {} descriptors", features.keypoints.size(),
       features.descriptors.size());
}

}  // namespace

Device ChooseDevice(std::string_view name) {
  const std::vector<Device> requested = ParseDevices(name);
  Require(requested.size() <= 1, "device", name, "one device");
  return OpenDevices(requested).front().info.device;
}

GreyPhoto ReadPhoto(const std::filesystem::path& file) {
  return WithErrorSubject(file.string(), [&]() -> GreyPhoto {
    const auto [pixels, metadata, opacity, is_stretched] = DecodePhoto(ImageFile(file).ReadAll());
    return {
        PriorCamera(CameraModel::kSimpleRadial, pixels.width(), pixels.height(), metadata.focal_px),
        BytesOf(pixels), BytesOf(opacity), metadata.gps};
  });
}

struct FeatureExtractor::State {
  std::unique_ptr<Extractor> extractor;
  bool on_cuda;
  std::mutex mutex = {};
};

FeatureExtractor::FeatureExtractor(const FeatureOptions& options, Device device, int threads)
    : state_(new State{
          MakeExtractor(options, OpenRequestedDevice(device), ResolveThreadCount(threads)),
          device.backend == Backend::kCuda}) {}
FeatureExtractor::FeatureExtractor(FeatureExtractor&&) noexcept = default;
FeatureExtractor& FeatureExtractor::operator=(FeatureExtractor&&) noexcept = default;
FeatureExtractor::~FeatureExtractor() = default;

void FeatureExtractor::Extract(const ImageView& image, Features& features, const ImageView& mask) {
  if ((image.on_gpu || mask.on_gpu) && !state_->on_cuda)
    Fail("pixels on a GPU need an extractor on a CUDA device");
  GreyImage::CheckSize(image.width, image.height);
  const std::lock_guard lock(state_->mutex);
  state_->extractor->Extract(image, features, {mask});
}

struct FeatureMatcher::State {
  Matches Match(const Features& first, const Features& second, const MatchGuide* given) const {
    RequireDescriptorPerKeypoint(first);
    RequireDescriptorPerKeypoint(second);
    const GuideWithPoints guided =
        given != nullptr ? CheckedGuide(*given, first, second) : GuideWithPoints();
    const std::unique_ptr<LoadedImage> first_set = matcher->Load(first.descriptors);
    const std::unique_ptr<LoadedImage> second_set = matcher->Load(second.descriptors);
    if (given != nullptr) {
      matcher->SetGuidedMatchingKeypoints(*first_set, guided.first);
      matcher->SetGuidedMatchingKeypoints(*second_set, guided.second);
    }
    const LoadedImagePair job{first_set.get(), second_set.get(),
                              given != nullptr ? &guided.guide : nullptr};
    return std::move(matcher->Match({&job, 1}).front());
  }

  std::unique_ptr<Matcher> matcher;
};

FeatureMatcher::FeatureMatcher(const MatchOptions& options, Device device, int threads)
    : state_(new State{
          MakeMatcher(options, OpenRequestedDevice(device), ResolveThreadCount(threads))}) {}
FeatureMatcher::FeatureMatcher(FeatureMatcher&&) noexcept = default;
FeatureMatcher& FeatureMatcher::operator=(FeatureMatcher&&) noexcept = default;
FeatureMatcher::~FeatureMatcher() = default;

Matches FeatureMatcher::Match(const Features& first, const Features& second) {
  return state_->Match(first, second, nullptr);
}

Matches FeatureMatcher::Match(const Features& first, const Features& second,
                              const MatchGuide& guide) {
  return state_->Match(first, second, &guide);
}

Descriptors QuantiseDescriptors(const FloatDescriptorView& descriptors) {
  return QuantiseFloatDescriptors(descriptors);
}

VerifiedPair VerifyMatches(const Camera& first_camera, const std::vector<Keypoint>& first,
                           const Camera& second_camera, const std::vector<Keypoint>& second,
                           const Matches& matches, const VerifyOptions& options,
                           CameraTrust trust) {
  options.Validate();
  std::array views{CheckedViewOf(first_camera, first), CheckedViewOf(second_camera, second)};
  for (View& view : views) {
    view.intrinsics_given = trust == CameraTrust::kExact && view.camera->focal_known;
    view.focal_trusted = view.intrinsics_given;
  }
  Verification result = VerifyPair(views[0], views[1], matches, options);
  return {result.outcome, std::move(result.geometry)};
}

}  // namespace tiepoint
