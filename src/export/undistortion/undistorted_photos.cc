#include "export/undistortion/undistorted_photos.h"

#include <Eigen/LU>
#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <mutex>

#include "base/allowance.h"
#include "base/fail.h"
#include "base/workers.h"
#include "geometry/cameras/lens.h"
#include "image/jpeg_writer.h"
#include "image/mask.h"
#include "image/photo.h"
#include "image/png_writer.h"
#include "image/warp.h"
#include "image/wrapping_warp.h"

namespace tiepoint::exports {
namespace {

// Bilinear samples hardly alias while they lie up to this far beyond a pixel apart.
constexpr double kToleratedExcessOfSampleSpacing = 0.25;

int SamplesPerSideFor(const CameraWithPinhole& cameras) {
  const auto& [camera, pinhole] = cameras;
  const double shrinking = IsSpherical(camera.model) ? camera.width / (4.0 * pinhole.width)
                                                     : MeanFocal(camera) / MeanFocal(pinhole);
  return std::max(1, static_cast<int>(std::ceil(shrinking - kToleratedExcessOfSampleSpacing)));
}

// Returns the map from a pinhole view's pixels to the photo's. `turn` takes directions from the
// camera's frame to the view's.
auto MapFromPinhole(const CameraWithPinhole& cameras, const Eigen::Matrix3d& turn) {
  const Eigen::Matrix3d to_ray = turn.transpose() * Lens(cameras.pinhole).Intrinsics().inverse();
  return [to_ray, lens = Lens(cameras.camera)](ImageWarp::Position pixel) {
    const Eigen::Vector2d source = lens.Project(to_ray * Eigen::Vector3d(pixel[0], pixel[1], 1));
    return ImageWarp::Position{source.x(), source.y()};
  };
}

ImageWarp WarpToPinhole(const CameraWithPinhole& cameras) {
  return {cameras.pinhole.width, cameras.pinhole.height, SamplesPerSideFor(cameras),
          MapFromPinhole(cameras, Eigen::Matrix3d::Identity())};
}

WrappingWarp WarpToCubeFace(const CameraWithPinhole& cameras, const CubeFace& face) {
  return {cameras.pinhole.width, SamplesPerSideFor(cameras),
          MapFromPinhole(cameras, face.rotation)};
}

// A camera's warp, which its first photo computes and its last one frees.
class SharedWarp {
 public:
  void ExpectPhoto() { ++photos_left_; }

  std::shared_ptr<const ImageWarp> TakeForPhoto(const CameraWithPinhole& cameras) {
    const std::lock_guard lock(mutex_);
    if (!warp_) warp_ = std::make_shared<ImageWarp>(WarpToPinhole(cameras));
    return --photos_left_ > 0 ? warp_ : std::move(warp_);
  }

 private:
  std::mutex mutex_;
  std::size_t photos_left_ = 0;
  std::shared_ptr<const ImageWarp> warp_;
};

// Returns the photo's transparency together with its mask, or an empty image if it has neither.
GreyImage ReadOpacityOf(const ExportSource& source, const ExportedImage& image) {
  if (!source.OriginOf(image).masked) return {};
  Photo photo = DecodePhoto(ImageFile(source.PhotoPathOf(image)).ReadAll());
  if (const auto mask = source.request.masks.find(image.id); mask != source.request.masks.end()) {
    WithErrorSubject("its mask " + mask->second.string(),
                     [&] { ApplyMask(DecodeMask(ImageFile(mask->second).ReadAll()), photo); });
  }
  return std::move(photo.opacity);
}

// A pixel that has any share of a hidden one is hidden.
template <class Warp>
std::string EncodeUndistortedMask(const GreyImage& opacity, const Warp& warp,
                                  const Camera& pinhole) {
  return EncodePng(
      pinhole.width, pinhole.height, PngChannels::kGrey, [&](int y, std::uint8_t* row) {
        const std::span<std::uint8_t> values(row, pinhole.width);
        std::ranges::fill(values, UINT8_MAX);
        if (opacity.size() > 0) warp.WarpRow(opacity, y, row);
        std::ranges::replace_if(values, [](std::uint8_t value) { return value < UINT8_MAX; }, 0);
      });
}

// The bytes of the files that a PinholeViewFiles names.
struct EncodedView {
  std::string photo;
  std::string mask;
};

template <class Warp>
EncodedView EncodePinholeView(const PinholeViewFiles& files, const Camera& pinhole,
                              const Warp& warp, const ColourImage& photo,
                              const GreyImage& opacity) {
  const auto fill_row = [&](int y, std::uint8_t* rgb) { warp.WarpRow(photo, y, rgb); };
  return {boost::iequals(files.photo.extension().string(), ".png")
              ? EncodePng(pinhole.width, pinhole.height, PngChannels::kRgb, fill_row)
              : EncodeJpeg(pinhole.width, pinhole.height, fill_row, "Undistorted by Tiepoint"),
          files.mask.empty() ? "" : EncodeUndistortedMask(opacity, warp, pinhole)};
}

std::vector<EncodedView> EncodePinholeViews(const ExportSource& source,
                                            const UndistortedPhotoFiles& files,
                                            SharedWarp& shared_warp, const ColourImage& photo) {
  const CameraWithPinhole& cameras = *files.cameras;
  photo.RequireSize(cameras.camera.width, cameras.camera.height);
  const GreyImage opacity = ReadOpacityOf(source, *files.image);
  std::vector<EncodedView> encoded;
  for (const PinholeViewFiles& view : files.views) {
    const auto encode = [&](const auto& warp) {
      return EncodePinholeView(view, cameras.pinhole, warp, photo, opacity);
    };
    encoded.push_back(view.face != nullptr ? encode(WarpToCubeFace(cameras, *view.face))
                                           : encode(*shared_warp.TakeForPhoto(cameras)));
  }
  return encoded;
}

}  // namespace

void WriteUndistortedPhotos(const ExportSource& source,
                            std::span<const UndistortedPhotoFiles> photos, StagedOutput& out) {
  std::map<const CameraWithPinhole*, SharedWarp> warps;
  for (const UndistortedPhotoFiles& files : photos) {
    warps[files.cameras].ExpectPhoto();
    const std::filesystem::path original = source.PhotoPathOf(*files.image);
    for (const PinholeViewFiles& view : files.views) {
      out.RequireValidPhotoPath(view.photo, original);
      if (!view.mask.empty()) out.RequireValidPhotoPath(view.mask, original);
    }
  }
  MemorySemaphore semaphore(AvailableMemoryBytes() / 4);
  ParallelFor(photos.size(), source.threads, [&](std::size_t i) {
    const UndistortedPhotoFiles& files = photos[i];
    const std::filesystem::path original = source.PhotoPathOf(*files.image);
    const auto encoded = WithErrorSubject(original.string(), [&] {
      return WithColoursOfPhoto(original, semaphore, [&](const ColourImage& photo) {
        return EncodePinholeViews(source, files, warps.at(files.cameras), photo);
      });
    });
    for (std::size_t v = 0; v < encoded.size(); ++v) {
      const PinholeViewFiles& view = files.views[v];
      out.WriteBytes(view.photo, encoded[v].photo);
      if (!view.mask.empty()) out.WriteBytes(view.mask, encoded[v].mask);
    }
    source.progress().Step();
  });
}

}  // namespace tiepoint::exports
