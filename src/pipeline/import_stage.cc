#include "pipeline/import_stage.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "features/extractor.h"
#include "geometry/stored_geometry.h"
#include "image/photo.h"
#include "pipeline/camera_assignment.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<ForeignReader> OpenReader(const ImportSource& source) {
  Require(source.format == "colmap-text" || source.format == "hloc", "format",
          fmt::format("\"{}\"", source.format), "colmap-text or hloc");
  if (!fs::is_directory(source.folder)) Fail("{}: no such folder", source.folder.string());
  return source.format == "hloc" ? ReadHloc(source.folder) : ReadColmapText(source.folder);
}

}  // namespace

Import::Import(const Request& request)
    : reader_(OpenReader(request.source)), names_(reader_->ImageNames()) {
  std::ranges::sort(names_, NaturalLess);
  for (const std::string& name : names_) {
    if (!IsPathWithin(name)) {
      Fail("{}: \"{}\" is not a plain path within a folder", request.source.folder.string(), name);
    }
    const ForeignImage features = reader_->Read(name);
    Image& image = images_[name];
    image.origin.descriptors_hash = HashOf(features.keypoints.values, features.descriptors);
    image.feature_count = features.keypoints.rows();
    image.stated_size = features.size;
  }
  CheckPairs();
}

void Import::CheckPairs() {
  reader_->ForEachPair([&](const ForeignPair& pair) {
    const auto check = [&](const std::string& name, std::uint32_t Match::* side) {
      if (!images_.contains(name)) Fail("{}: there are no features for \"{}\"", pair.where, name);
      const std::size_t count = images_[name].feature_count;
      for (const Match& match : pair.matches) {
        if (match.*side < count) continue;
        Fail("{}: a match names feature {} of {}, which has {}, counted from 0", pair.where,
             match.*side, name, count);
      }
    };
    check(pair.first, &Match::first);
    check(pair.second, &Match::second);
  });
}

fs::path Import::FindPhotos(Job& job) const {
  const Request& request = job.request;
  if (!request.photos.empty()) {
    if (!fs::is_directory(request.photos)) Fail("{}: no such folder", request.photos.string());
    return request.photos;
  }
  const std::string stored = job.writer.Call(&ReadPhotoFolder);
  if (!stored.empty()) return stored;
  return fs::is_directory(request.source.folder / "images") ? request.source.folder / "images" : "";
}

void Import::ReadPhoto(const fs::path& photos, const std::string& name, Image& image) {
  ImageOrigin& origin = image.origin;
  if (photos.empty()) {
    if (!image.stated_size) Fail("the size of {} is unknown; give the photos with --images", name);
    std::tie(origin.width, origin.height) = *image.stated_size;
    return;
  }
  try {
    const std::string bytes = ReadFile(photos / name);
    const auto [pixels, metadata] = DecodePhoto(bytes);
    const std::pair size(pixels.width(), pixels.height());
    if (const auto stated = image.stated_size.value_or(size); stated != size) {
      Fail("it is stored as {}x{}, but its features were found at {}x{}", size.first, size.second,
           stated.first, stated.second);
    }
    std::tie(origin.width, origin.height) = size;
    origin.content_hash = HashOf(bytes);
    origin.camera_name = metadata.camera;
    origin.exif_focal_px = metadata.focal_px;
    origin.orientation = metadata.orientation;
    image.gps = metadata.gps;
  } catch (const Error& error) {
    Fail("{}: {}", (photos / name).string(), error.what());
  }
}

void Import::Store(Job& job) {
  for (const auto& [id, stored] : job.scene.images) {
    const auto image = images_.find(stored.name);
    if (image == images_.end()) continue;
    image->second.id = id;
    const bool same =
        stored.origin && stored.origin->descriptors_hash == image->second.origin.descriptors_hash;
    if (stored.feature_count && !same && !job.request.force) {
      Fail("{}: {} has other features already; give --force to replace them and their matches",
           job.request.database.string(), stored.name);
    }
  }
  const fs::path photos = FindPhotos(job);
  job.progress.Begin("import", names_.size(), "images");
  ParallelFor(names_.size(), job.threads, [&](std::size_t i) {
    ReadPhoto(photos, names_[i], images_.at(names_[i]));
    job.progress.Step();
  });

  if (!photos.empty()) {
    job.writer.Post(
        [folder = fs::canonical(photos)](Connection& db) { WritePhotoFolder(db, folder); });
  }
  for (const std::string& name : names_) StoreImage(job, name, images_[name]);
  std::set<std::pair<std::string, std::string>> seen;
  reader_->ForEachPair([&](ForeignPair pair) {
    // Retrieval often lists a pair both ways round, or an image with itself.
    if (pair.first == pair.second || !seen.insert(std::minmax(pair.first, pair.second)).second)
      return;
    StorePair(job, std::move(pair));
    ++job.done.pairs_imported;
  });
  job.done.images_imported = names_.size();
  // Or the next `match` would go on to all pairs, perhaps without descriptors.
  if (!seen.empty() && job.scene.images.size() == names_.size()) {
    job.writer.Post([](Connection& db) { WriteOptions(db, {{"pairs", "list"}}); });
  }
}

void Import::StoreImage(Job& job, const std::string& name, Image& image) const {
  const bool is_new = image.id == 0;
  if (is_new) image.id = job.scene.next_image_id++;
  ImageRecord& record = job.scene.images[image.id];
  if (record.feature_count && record.origin &&
      record.origin->descriptors_hash == image.origin.descriptors_hash)
    return;

  image.origin.pixel_size =
      DetectionPixelSize(job.settings.sift, image.origin.width, image.origin.height);
  record = {name, CameraAssignment(job).CameraFor(name, image.origin), image.feature_count,
            image.origin};
  std::vector<ImagePair> outdated;
  for (auto pair = job.scene.pairs.begin(); !is_new && pair != job.scene.pairs.end(); ++pair) {
    if (pair->first.first != image.id && pair->first.second != image.id) continue;
    pair->second = {};
    outdated.push_back(pair->first);
  }
  job.writer.Post(
      [image, record, outdated, features = reader_->Read(name)](Connection& db) {
        for (const ImagePair pair : outdated) ClearPair(db, pair);
        WriteImage(db, image.id, record);
        WritePosition(db, image.id, image.gps);
        WriteFeatures(db, image.id, features.keypoints, features.descriptors);
      },
      image.feature_count * sizeof(Descriptor));
}

void Import::StorePair(Job& job, ForeignPair pair) const {
  const ImageId first = images_.at(pair.first).id;
  const ImageId second = images_.at(pair.second).id;
  const ImagePair stored = ImagePair::Of(first, second);
  Matches matches = first < second ? std::move(pair.matches) : Reversed(std::move(pair.matches));
  (job.scene.pairs[stored] = {}).match_count = matches.size();
  const std::size_t bytes = matches.size() * sizeof(Match);
  job.writer.Post(
      [stored, matches = std::move(matches)](Connection& db) {
        ClearPair(db, stored);
        WriteMatches(db, stored, matches, std::nullopt);
      },
      bytes);
}

}  // namespace tiepoint
