// A photo is matched with the placed images that look most like it, and with more of them only if
// those give no pose. The images that share the most points with its inliers then add theirs.

#include "pipeline/localize/photo_localizer.h"

#include <algorithm>

#include "base/fail.h"
#include "base/orientations.h"
#include "features/pixels.h"
#include "features/spherical_image.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/scene_tracks.h"

namespace tiepoint {
namespace {

constexpr std::size_t kSimilarImagesTriedFirst = 10;
constexpr std::size_t kMaxSimilarImagesTried = 50;
constexpr std::size_t kCovisibleImagesTried = 10;

// A photo that names no camera may be a copy without its tags, and so may the image's.
bool MayShareCamera(const ReferenceImage& image, int width, int height,
                    const PhotoMetadata& metadata) {
  const ImageOrigin& origin = image.origin;
  return HaveSameAspectRatio(image.camera, width, height) &&
         (metadata.camera.empty() || origin.camera_name.empty() ||
          (metadata.camera == origin.camera_name && metadata.digital_zoom == origin.digital_zoom));
}

Localization PublicResultOf(const ImageLocalization& found) {
  Localization result{.outcome = found.outcome};
  if (found.outcome != LocalizationOutcome::kLocalized) return result;
  result.pose = ToAbsolutePose(found.pose);
  result.camera = found.camera;
  result.is_camera_estimated = found.is_camera_estimated;
  for (const PointMatch& inlier : found.inliers) {
    result.inlier_xy.push_back({inlier.measurement.x, inlier.measurement.y});
    result.inlier_points.push_back(inlier.point);
  }
  return result;
}

}  // namespace

PhotoLocalizer::PhotoLocalizer(const std::filesystem::path& database, Device device, int threads,
                               const std::stop_token& stop)
    : threads_(threads),
      model_(ReadModel(database), threads, stop),
      extracts_on_cuda_(device.backend == Backend::kCuda),
      extractor_(MakeExtractor(model_.feature_options(), device, threads)),
      matcher_(MakeMatcher(model_.match_options(), device, threads)) {}

Localization PhotoLocalizer::Localize(const Photo& photo, const std::optional<Camera>& camera) {
  const ImageView image = photo.pixels.View();
  const bool is_tagged = photo.metadata.projection == PhotoProjection::kEquirectangular;
  return Localize(image, photo.opacity.View(), photo.metadata,
                  is_tagged && !camera ? PriorCamera(CameraModel::kEquirectangular, image.width,
                                                     image.height, std::nullopt)
                                       : camera);
}

Localization PhotoLocalizer::Localize(const ImageView& image, const std::optional<Camera>& camera) {
  if (image.on_gpu && !extracts_on_cuda_) Fail("pixels on a GPU need a localizer on a CUDA device");
  GreyImage::CheckSize(image.width, image.height);
  return Localize(image, {}, {}, camera);
}

Localization PhotoLocalizer::Localize(const ImageView& image, const ImageView& mask,
                                      const PhotoMetadata& metadata,
                                      const std::optional<Camera>& camera) {
  if (camera) {
    if (const std::string problem = WhyCameraIsInvalid(*camera); !problem.empty())
      Fail("the camera cannot be used: {}", problem);
    if (camera->width != image.width || camera->height != image.height)
      Fail("it is {}x{}, but its camera is {}x{}", image.width, image.height, camera->width,
           camera->height);
  }
  const double pixel_size = ExtractFeatures(
      image, {mask, UprightAngle(metadata.orientation)},
      camera ? IsSpherical(camera->model) : MayShareSphericalCamera(image, metadata));
  if (features_.keypoints.size() < kMinLocalizationInliers)
    return {LocalizationOutcome::kTooFewFeatures};
  Search search{matcher_->Load(features_.descriptors), pixel_size};
  const auto solve = [&] {
    return PublicResultOf(
        LocalizeImage(CamerasFor(image, metadata, camera, search), search.matches, threads_));
  };
  const std::vector<std::size_t> similar =
      model_.MostSimilarImages(features_.descriptors, kMaxSimilarImagesTried);
  MatchWithMore(similar, kSimilarImagesTriedFirst, search);
  Localization result = solve();
  if (!result.pose && MatchWithMore(similar, similar.size(), search)) result = solve();
  if (!result.pose) return result;
  return MatchWithMore(model_.ImagesThatShow(result.inlier_points), kCovisibleImagesTried, search)
             ? solve()
             : result;
}

bool PhotoLocalizer::MayShareSphericalCamera(const ImageView& image,
                                             const PhotoMetadata& metadata) const {
  return std::ranges::any_of(model_.images(), [&](const ReferenceImage& placed) {
    return IsSpherical(placed.camera.model) &&
           MayShareCamera(placed, image.width, image.height, metadata);
  });
}

// Pixels on a GPU cannot be widened here, and so lack the few features on the seam.
double PhotoLocalizer::ExtractFeatures(const ImageView& image,
                                       const KeypointConstraints& constraints, bool is_spherical) {
  const FeatureOptions& options = model_.feature_options();
  if (!is_spherical || image.on_gpu) {
    extractor_->Extract(image, features_, constraints);
    return WorkingImageDownscaleFactor(options, image.width, image.height);
  }
  RequireValidImage(image);
  GreyImage mask(WidthWithSeamMargins(image.width), image.height);
  WriteMaskWithSeamMargins(constraints.mask, image.width, image.height, mask.Row(0));
  const std::size_t pitch = mask.width() * BytesPerPixel(image.format);
  const auto pixels = MakeLargeBuffer<std::uint8_t>(pitch * image.height);
  CopyWithSeamMargins(image, pixels.get());
  extractor_->Extract({pixels.get(), mask.width(), image.height, pitch, image.format}, features_,
                      {mask.View(), constraints.upright_angle});
  RemoveSeamMargin(image.width, features_);
  return WorkingImageDownscaleFactor(options, mask.width(), image.height);
}

bool PhotoLocalizer::MatchWithMore(std::span<const std::size_t> candidates, std::size_t count,
                                   Search& search) {
  const std::size_t first_new = search.images.size();
  std::vector<std::unique_ptr<LoadedImage>> loaded;
  std::vector<LoadedImagePair> pairs;
  for (const std::size_t image : candidates.first(std::min(count, candidates.size()))) {
    if (std::ranges::count(search.images, image) > 0) continue;
    search.images.push_back(image);
    loaded.push_back(matcher_->Load(model_.images()[image].descriptors));
    pairs.push_back({search.photo.get(), loaded.back().get()});
  }
  if (pairs.empty()) return false;
  const std::vector<Matches> found = matcher_->Match(pairs);
  const std::vector<Keypoint>& keypoints = features_.keypoints;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const ReferenceImage& image = model_.images()[search.images[first_new + i]];
    std::vector<PointMatch>& matches = search.matches.emplace_back();
    matches.reserve(found[i].size());
    for (auto [feature, descriptor] : found[i]) {
      const Keypoint& seen = keypoints[feature];
      while (IsFurtherOrientation(keypoints, feature)) --feature;
      const std::uint32_t point = image.point_of_descriptor[descriptor];
      const float weight = WeightOfKeypoint(seen.scale / search.pixel_size, search.pixel_size);
      matches.push_back(
          {{Eigen::Vector3d(model_.PositionOf(point).data()), {0, feature, seen.x, seen.y, weight}},
           point});
    }
  }
  return true;
}

// Of the model's cameras, the likeliest is that of the image with the most matches.
CameraCandidates PhotoLocalizer::CamerasFor(const ImageView& image, const PhotoMetadata& metadata,
                                            const std::optional<Camera>& given,
                                            const Search& search) const {
  if (given && (given->focal_known || IsSpherical(given->model))) return {given, {}};
  if (given) return {{}, given};
  CameraCandidates cameras{
      {}, PriorCamera(CameraModel::kSimpleRadial, image.width, image.height, metadata.focal_px)};
  std::size_t most_matches = 0;
  for (std::size_t i = 0; i < search.images.size(); ++i) {
    const ReferenceImage& placed = model_.images()[search.images[i]];
    if (search.matches[i].size() <= most_matches ||
        !MayShareCamera(placed, image.width, image.height, metadata))
      continue;
    most_matches = search.matches[i].size();
    cameras.calibrated = ResizedCamera(placed.camera, image.width, image.height);
  }
  return cameras;
}

}  // namespace tiepoint
