#include "export/undistorted_photos.h"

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

namespace tiepoint::exports {
namespace {

// Bilinear samples hardly alias while they lie up to this far beyond a pixel apart.
constexpr double kToleratedExcessOfSampleSpacing = 0.25;

ImageWarp WarpToPinhole(const CameraWithPinhole& cameras) {
  const auto& [camera, pinhole] = cameras;
  const double shrinking = MeanFocal(camera) / MeanFocal(pinhole);
  const int samples =
      std::max(1, static_cast<int>(std::ceil(shrinking - kToleratedExcessOfSampleSpacing)));
  const Lens lens(camera);
  const std::vector<double>& k = pinhole.params;
  return {pinhole.width, pinhole.height, samples, [&](ImageWarp::Position pixel) {
            const Eigen::Vector2d source =
                lens.Project({(pixel[0] - k[2]) / k[0], (pixel[1] - k[3]) / k[1], 1});
            return ImageWarp::Position{source.x(), source.y()};
          }};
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
std::string EncodeUndistortedMask(const GreyImage& opacity, const ImageWarp& warp,
                                  const Camera& pinhole) {
  return EncodePng(
      pinhole.width, pinhole.height, PngChannels::kGrey, [&](int y, std::uint8_t* row) {
        const std::span<std::uint8_t> values(row, pinhole.width);
        std::ranges::fill(values, UINT8_MAX);
        if (opacity.size() > 0) warp.WarpRow(opacity, y, row);
        std::ranges::replace_if(values, [](std::uint8_t value) { return value < UINT8_MAX; }, 0);
      });
}

// Returns the bytes of the photo's file, and those of its mask's if that is wanted.
std::pair<std::string, std::string> EncodeUndistortedFiles(const ExportSource& source,
                                                           const UndistortedPhotoFiles& files,
                                                           const ImageWarp& warp,
                                                           const ColourImage& photo) {
  const auto& [camera, pinhole] = *files.cameras;
  photo.RequireSize(camera.width, camera.height);
  const auto fill_row = [&](int y, std::uint8_t* rgb) { warp.WarpRow(photo, y, rgb); };
  return {boost::iequals(files.photo.extension().string(), ".png")
              ? EncodePng(pinhole.width, pinhole.height, PngChannels::kRgb, fill_row)
              : EncodeJpeg(pinhole.width, pinhole.height, fill_row, "Undistorted by Tiepoint"),
          files.mask.empty()
              ? ""
              : EncodeUndistortedMask(ReadOpacityOf(source, *files.image), warp, pinhole)};
}

}  // namespace

void WriteUndistortedPhotos(const ExportSource& source,
                            std::span<const UndistortedPhotoFiles> photos, StagedOutput& out) {
  std::map<const CameraWithPinhole*, SharedWarp> warps;
  for (const UndistortedPhotoFiles& files : photos) {
    warps[files.cameras].ExpectPhoto();
    const std::filesystem::path original = source.PhotoPathOf(*files.image);
    out.RequireValidPhotoPath(files.photo, original);
    if (!files.mask.empty()) out.RequireValidPhotoPath(files.mask, original);
  }
  MemorySemaphore gate(AvailableMemoryBytes() / 4);
  ParallelFor(photos.size(), source.threads, [&](std::size_t i) {
    const UndistortedPhotoFiles& files = photos[i];
    const std::filesystem::path original = source.PhotoPathOf(*files.image);
    const auto encoded = WithErrorSubject(original.string(), [&] {
      return WithColoursOfPhoto(original, gate, [&](const ColourImage& photo) {
        return EncodeUndistortedFiles(source, files,
                                      *warps.at(files.cameras).TakeForPhoto(*files.cameras), photo);
      });
    });
    out.Write(files.photo, [&](OutputFileWriter& file) { file.Write(encoded.first); });
    if (!files.mask.empty())
      out.Write(files.mask, [&](OutputFileWriter& file) { file.Write(encoded.second); });
    source.progress().Step();
  });
}

}  // namespace tiepoint::exports
