#include "report/contents.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/allowance.h"
#include "base/disjoint_sets.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/floor_within.h"
#include "base/median.h"
#include "base/text.h"
#include "base/workers.h"
#include "image/mask.h"
#include "image/thumbnail.h"

namespace tiepoint::report {
namespace {

constexpr double kThumbnailBytesPerPixel = 0.1;
constexpr std::size_t kDecodingBytesPerPixel = 12;

void AddQuantisedKeypoints(const std::vector<Keypoint>& keypoints, const Camera& camera,
                           ReportImage& image) {
  const auto step = [](float at, int size) {
    return static_cast<std::uint16_t>(FloorWithin(at * kKeypointQuantisationStepsPerSide / size,
                                                  kKeypointQuantisationStepsPerSide - 1));
  };
  std::vector<double> scales;
  image.keypoints.reserve(keypoints.size());
  for (const Keypoint& point : keypoints) {
    image.keypoints.push_back({step(point.x, camera.width), step(point.y, camera.height)});
    if (point.scale > 0) scales.push_back(point.scale);
  }
  image.finest_decile_keypoint_scale = QuantileOrZero(std::move(scales), 0.1) / image.pixel_size();
}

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
                  const Camera& camera, std::size_t max_bytes, ReportImage& image) {
  // A database's names must not put other files into a page that is passed on.
  if (!IsSafeRelativePath(image.record.name)) Fail("it lies outside the folder");
  const std::string bytes = ImageFile(folder / image.record.name).ReadAll();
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

ReportContents::ReportContents(const ReadModel& database, const std::stop_token& stop)
    : tracks(MeasureTracks(database)),
      cameras(database.catalog().cameras),
      options(database.StoredOptions()),
      skipped(database.SkippedFiles()),
      stage_seconds(database.StageSeconds()) {
  for (auto& [name, value] : options) {
    if (IsPathOption(name)) value = std::filesystem::path(value).filename();
  }
  const Catalog& catalog = database.catalog();
  std::unordered_map<ImageId, std::size_t> index_by_id;
  for (const ImageId id : catalog.ImagesByName()) {
    if (stop.stop_requested()) throw Interrupted();
    const ImageRecord& record = catalog.images.at(id);
    if (record.left_out) continue;
    const Camera& camera = catalog.CameraOf(id);
    if (std::min(camera.width, camera.height) <= 0)
      database.Fail(fmt::format("the camera of {} is damaged", record.name));
    index_by_id.emplace(id, images.size());
    images.push_back({.id = id, .record = record, .gps = database.GpsOf(id)});
    images.back().has_still_background = catalog.backgrounds.contains(id);
    AddQuantisedKeypoints(database.KeypointsOf(id), camera, images.back());
  }
  std::map<ImagePair, PairKind> kinds = database.PublishedKinds();
  for (const auto& [pair, record] : catalog.pairs)
    pairs.push_back({index_by_id.at(pair.first), index_by_id.at(pair.second), record, kinds[pair]});
  IndexPairsByImage();
}

void ReportContents::IndexPairsByImage() {
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const std::size_t verified = pairs[i].inliers() > 0 ? 1 : 0;
    pairs_verified += verified;
    for (const std::size_t image : {pairs[i].first, pairs[i].second}) {
      images[image].pairs.push_back(i);
      images[image].verified_pair_count += verified;
    }
  }
  for (ReportImage& image : images) {
    std::ranges::stable_sort(image.pairs, std::greater(), [&](std::size_t i) {
      return std::pair(pairs[i].inliers(), pairs[i].matches());
    });
  }
}

void ReportContents::AddThumbnails(std::span<const std::size_t> chosen, const ReportInput& input,
                                   std::size_t max_bytes, Progress& progress,
                                   const std::stop_token& stop) {
  const std::filesystem::path& folder = input.photos;
  if (!std::filesystem::is_directory(folder)) {
    return progress.Warning(
        fmt::format("{}, so there are no thumbnails; --images says where the photos are",
                    folder.empty() ? "the database names no folder"
                                   : fmt::format("{} is gone", folder.string())));
  }
  std::size_t pixels = 1;
  for (const auto& [id, record] : cameras)
    pixels =
        std::max<std::size_t>(pixels, std::abs(1L * record.camera.width * record.camera.height));
  const std::size_t threads = std::clamp<std::size_t>(
      AvailableMemoryBytes() / kDecodingBytesPerPixel / pixels, 1, input.threads);
  std::vector<std::string> problems(chosen.size());
  progress.Begin("report", chosen.size(), "photos");
  ParallelFor(chosen.size(), static_cast<int>(threads), [&](std::size_t i) {
    if (stop.stop_requested()) throw Interrupted();
    ReportImage& image = images[chosen[i]];
    try {
      const auto mask = input.masks.find(image.id);
      AddThumbnail(folder, mask != input.masks.end() ? mask->second : "",
                   cameras.at(image.record.camera).camera, max_bytes, image);
    } catch (const Error& error) {
      problems[i] = fmt::format("{}: {}", image.record.name, error.what());
    } catch (const std::bad_alloc&) {
      problems[i] = image.record.name + ": there is not enough memory to decode it";
    }
    progress.Step();
  });
  std::erase(problems, "");
  if (problems.empty()) return;
  progress.Warning(
      fmt::format("{} photo(s) have no thumbnail, such as {}", problems.size(), problems.front()));
}

bool ReportContents::HasFinishedMatching() const {
  return !pairs.empty() && std::ranges::none_of(pairs, &ReportPair::IsUnfinished);
}

std::vector<std::vector<std::size_t>> ReportContents::ConnectedComponents() const {
  DisjointSets sets(images.size());
  for (const ReportPair& pair : pairs) {
    if (pair.inliers() > 0) sets.Join(pair.first, pair.second);
  }
  return sets.Sets();
}

}  // namespace tiepoint::report
