#include "report/contents.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/allowance.h"
#include "base/disjoint_sets.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "base/workers.h"
#include "database/features.h"
#include "database/positions.h"
#include "image/photo.h"
#include "image/thumbnail.h"
#include "report/quantile.h"

namespace tiepoint::report {
namespace {

constexpr double kThumbnailBytesPerPixel = 0.1;
constexpr std::size_t kDecodingBytesPerPixel = 12;

void AddKeypoints(const std::vector<Keypoint>& keypoints, const Camera& camera, Image& image) {
  const auto step = [](float at, int size) {
    return static_cast<std::uint16_t>(
        std::fmin(std::fmax(at * kSpotSteps / size, 0.0f), kSpotSteps - 1.0f));
  };
  std::vector<double> scales;
  image.keypoints.reserve(keypoints.size());
  for (const Keypoint& point : keypoints) {
    image.keypoints.push_back({step(point.x, camera.width), step(point.y, camera.height)});
    if (point.scale > 0) scales.push_back(point.scale);
  }
  image.fine_scale = Quantile(std::move(scales), 0.1) /
                     (image.record.origin ? image.record.origin->pixel_size : 1);
}

double ContrastOf(const ColourImage& image) {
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

void AddThumbnail(const std::filesystem::path& folder, const Camera& camera, std::size_t most_bytes,
                  Image& image) {
  // A database's names must not put other files into a page that is passed on.
  if (!IsPathWithin(image.record.name)) Fail("it lies outside the folder");
  const std::string bytes = ReadFile(folder / image.record.name);
  const ColourImage photo = DecodeColours(bytes);
  const Hash known = image.content();
  if (known != 0 ? known != HashOf(bytes)
                 : photo.width != camera.width || photo.height != camera.height) {
    Fail("it has changed since its features were found");
  }
  const ColourImage small =
      Shrunk(photo, static_cast<int>(std::sqrt(most_bytes / kThumbnailBytesPerPixel)));
  image.contrast = ContrastOf(small);
  image.thumbnail = EncodeThumbnail(small, most_bytes);
}

}  // namespace

Contents::Contents(Connection& db, const std::stop_token& stop)
    : cameras(ReadCameras(db)),
      options(ReadOptions(db)),
      skipped(ReadSkipped(db)),
      stage_seconds(ReadStageSeconds(db)) {
  for (auto& [id, record] : ReadImages(db)) images.push_back({id, std::move(record)});
  std::ranges::sort(images, NaturalLess,
                    [](const Image& image) -> std::string_view { return image.record.name; });
  std::unordered_map<ImageId, std::size_t> places;
  for (Image& image : images) {
    if (stop.stop_requested()) throw Interrupted();
    const auto camera = cameras.find(image.record.camera);
    if (camera == cameras.end() ||
        std::min(camera->second.camera.width, camera->second.camera.height) <= 0)
      db.Fail(fmt::format("the camera of {} is missing or damaged", image.record.name));
    places.emplace(image.id, places.size());
    image.gps = ReadPosition(db, image.id);
    AddKeypoints(ToKeypoints(ReadKeypoints(db, image.id)), camera->second.camera, image);
  }
  std::map<ImagePair, PairKind> kinds = ReadKinds(db);
  for (const auto& [pair, record] : ReadPairs(db)) {
    if (pair.first < pair.second && places.contains(pair.first) && places.contains(pair.second))
      pairs.push_back({places[pair.first], places[pair.second], record, kinds[pair]});
  }
  Link();
}

void Contents::Link() {
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const std::size_t verified = pairs[i].inliers() > 0 ? 1 : 0;
    pairs_verified += verified;
    for (const std::size_t image : {pairs[i].first, pairs[i].second}) {
      images[image].pairs.push_back(i);
      images[image].neighbours += verified;
    }
  }
  for (Image& image : images) {
    std::ranges::stable_sort(image.pairs, std::greater(), [&](std::size_t i) {
      return std::pair(pairs[i].inliers(), pairs[i].matches());
    });
  }
}

void Contents::AddThumbnails(const std::filesystem::path& folder, std::size_t most_bytes,
                             Progress& progress, const std::stop_token& stop) {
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
      AvailableMemoryBytes() / kDecodingBytesPerPixel / pixels, 1, AvailableCores());
  std::vector<std::string> problems(images.size());
  progress.Begin("report", images.size(), "photos");
  ParallelFor(images.size(), static_cast<int>(threads), [&](std::size_t i) {
    if (stop.stop_requested()) throw Interrupted();
    try {
      AddThumbnail(folder, cameras.at(images[i].record.camera).camera, most_bytes, images[i]);
    } catch (const Error& error) {
      problems[i] = fmt::format("{}: {}", images[i].record.name, error.what());
    }
    progress.Step();
  });
  std::erase(problems, "");
  if (problems.empty()) return;
  progress.Warning(
      fmt::format("{} photo(s) have no thumbnail, such as {}", problems.size(), problems.front()));
}

bool Contents::MayHaveBaseline(const Pair& pair) const {
  const Hash content = images[pair.first].content();
  return pair.inliers() > 0 && pair.kind != PairKind::kPanoramic &&
         (content == 0 || content != images[pair.second].content());
}

std::vector<std::vector<std::size_t>> Contents::Groups(int least_inliers) const {
  DisjointSets sets(images.size());
  for (const Pair& pair : pairs) {
    if (pair.inliers() >= least_inliers) sets.Join(pair.first, pair.second);
  }
  return sets.Sets();
}

}  // namespace tiepoint::report
