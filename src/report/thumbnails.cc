#include "report/thumbnails.h"

#include <algorithm>
#include <cmath>

#include "base/allowance.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/memory_semaphore.h"
#include "base/text.h"
#include "base/workers.h"
#include "image/mask.h"
#include "image/photo.h"
#include "image/thumbnail.h"

namespace tiepoint::report {
namespace {

constexpr double kThumbnailBytesPerPixel = 0.1;

double GreenStandardDeviation(const ColourImage& image) {
  const int count = image.width * image.height;
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < count; ++i) {
    const double green = image.pixels[i][1];
    sum += green;
    squares += green * green;
  }
  return std::sqrt(std::max(0.0, squares / count - sum * sum / count / count));
}

// Paints the masked pixels grey, because what a mask hides may be private, such as a face.
void PaintMaskedPixelsGrey(const std::filesystem::path& mask, int orientation, ColourImage& photo) {
  const GreyImage allowed = ResampleMaskToPhoto(DecodeMask(ImageFile(mask).ReadAll()), photo.width,
                                                photo.height, orientation);
  for (std::size_t i = 0; i < allowed.size(); ++i) {
    if (allowed.Row(0)[i] == 0) photo.pixels[i].fill(kGreyForMaskedPixels);
  }
}

// Gives the image its thumbnail and contrast, or throws the cause why not. `mask` is empty if the
// photo has none, or if it has changed.
void AddThumbnail(const std::filesystem::path& folder, const std::filesystem::path& mask,
                  const Camera& camera, std::size_t max_bytes, MemorySemaphore& semaphore,
                  ReportImage& image) {
  // A database's names must not put other files into a page that is passed on.
  if (!IsSafeRelativePath(image.record.name)) Fail("it lies outside the folder");
  ImageFile file(folder / image.record.name);
  const MemorySemaphore::Reservation reservation(semaphore, file.PeakDecodingMemoryBytes());
  const std::string bytes = std::move(file).ReadAll();
  ColourImage photo = DecodeColours(bytes);
  const Hash known = image.file_hash();
  if (known != 0 ? known != HashOf(bytes)
                 : photo.width != camera.width || photo.height != camera.height) {
    Fail("it has changed since its features were found");
  }
  const int side = static_cast<int>(std::sqrt(max_bytes / kThumbnailBytesPerPixel));
  ColourImage small = Downscale(photo, side);
  image.thumbnail_std_dev = GreenStandardDeviation(small);
  if (const std::optional<ImageOrigin>& origin = image.record.origin;
      origin && origin->mask_hash != 0) {
    if (mask.empty()) Fail("its mask is gone or has changed");
    PaintMaskedPixelsGrey(mask, origin->orientation, photo);
    small = Downscale(photo, side);
  }
  image.thumbnail = EncodeThumbnail(small, max_bytes);
}

}  // namespace

void AddThumbnails(std::span<const std::size_t> chosen, const ReportInput& input,
                   std::size_t max_bytes, Progress& progress, const std::stop_token& stop,
                   ReportContents& contents) {
  const std::filesystem::path& folder = input.photos;
  if (!std::filesystem::is_directory(folder)) {
    return progress.Warning(
        fmt::format("{}, so there are no thumbnails; --images says where the photos are",
                    folder.empty() ? "the database names no folder"
                                   : fmt::format("{} is gone", folder.string())));
  }
  MemorySemaphore semaphore(AvailableMemoryBytes());
  std::vector<std::string> problems(chosen.size());
  progress.Begin("report", chosen.size(), "photos");
  ParallelFor(chosen.size(), input.threads, [&](std::size_t i) {
    if (stop.stop_requested()) throw Interrupted();
    ReportImage& image = contents.images[chosen[i]];
    try {
      const auto mask = input.masks.find(image.id);
      AddThumbnail(folder, mask != input.masks.end() ? mask->second : "",
                   contents.cameras.at(image.record.camera).camera, max_bytes, semaphore, image);
    } catch (const Error& error) {
      problems[i] = fmt::format("{}: {}", image.record.name, error.what());
    } catch (const std::bad_alloc&) {
      problems[i] = image.record.name + ": there is not enough memory to decode it";
    }
    progress.Step();
  });
  std::erase(problems, "");
  if (problems.empty()) return;
  progress.Warning(fmt::format("there is no thumbnail for {}, such as {}",
                               CountWithNoun(problems.size(), "photo"), problems.front()));
}

}  // namespace tiepoint::report
