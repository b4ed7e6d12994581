#include "pipeline/images/photo_source.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/fail.h"
#include "base/file.h"
#include "base/name_list.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// The time of the last change cannot be set back, as `cp -p` does with that of the last write.
Hash StampOf(const fs::path& file) {
  struct stat status{};
  stat(file.c_str(), &status);
  return HashOf(status.st_size, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string WithoutExtension(const std::string& name) { return fs::path(name).replace_extension(); }

// A link may well lead to one mask that many photos share, so masks are looked for and not scanned.
fs::path MaskOf(const fs::path& masks, const std::string& name) {
  for (const std::string& stem : {name, WithoutExtension(name)}) {
    for (const char* extension : {".png", ".PNG", ".jpg", ".JPG", ".jpeg", ".tif", ".tiff"}) {
      const fs::path mask = masks / (stem + extension);
      std::error_code unusable_name;
      if (fs::exists(fs::symlink_status(mask, unusable_name))) return mask;
    }
  }
  return {};
}

void AddMasks(const fs::path& masks, const fs::path& database, PhotoSources& sources) {
  const bool one_for_all = !fs::is_directory(masks);
  std::set<fs::path> used;
  for (PhotoSource& source : sources.photos) {
    source.mask = one_for_all ? masks : MaskOf(masks, source.name);
    if (source.mask.empty()) continue;
    source.stamp = HashOf(source.stamp, StampOf(source.mask));
    std::error_code dangling;
    used.insert(fs::canonical(source.mask, dangling));
  }
  if (one_for_all) return;
  for (const PhotoFile& mask : ScanPhotoFolder(masks, {}, database).photos) {
    if (!used.contains(fs::canonical(masks / mask.name))) sources.unused_masks.push_back(mask.name);
  }
}

void KeepListed(const Job& job, PhotoSources& sources) {
  std::vector<std::string> names;
  names.reserve(sources.photos.size() + sources.unreadable.size());
  for (const PhotoSource& source : sources.photos) names.push_back(source.name);
  for (const SkippedFile& file : sources.unreadable) names.push_back(file.name);
  // A listed photo that has gone since is reported as such, and is no typing error.
  const std::set<std::string> found(names.begin(), names.end());
  for (const auto& [id, image] : job.scene.images) {
    if (!found.contains(image.name)) names.push_back(image.name);
  }
  std::set<std::string_view> listed;
  for (const std::size_t place :
       NameList(job.settings.image_list).Singles({names, fs::absolute(job.photo_folder)}))
    listed.insert(names[place]);
  const auto is_unlisted = [&](const auto& file) { return !listed.contains(file.name); };
  sources.other_files +=
      std::erase_if(sources.photos, is_unlisted) + std::erase_if(sources.unreadable, is_unlisted);
}

// Within the rounding of one side.
bool HaveOneShape(const GreyImage& a, const GreyImage& b) {
  const std::int64_t difference =
      std::int64_t{a.width()} * b.height() - std::int64_t{b.width()} * a.height();
  return std::abs(difference) < std::max({a.width(), a.height(), b.width(), b.height()});
}

void ApplyMask(const GreyImage& mask, Photo& photo) {
  const int width = photo.pixels.width();
  const int height = photo.pixels.height();
  if (!HaveOneShape(mask, photo.pixels)) {
    Fail("it is {}x{}, which is not the shape of the photo's stored {}x{}", mask.width(),
         mask.height(), width, height);
  }
  if (photo.opacity.size() == 0) {
    photo.opacity = GreyImage(width, height);
    std::fill_n(photo.opacity.Row(0), photo.opacity.size(), 255);
  }
  const auto nearest = [](std::int64_t i, int from, int to) {
    return static_cast<int>((2 * i + 1) * to / (2 * std::int64_t{from}));
  };
  std::vector<int> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = nearest(x, width, mask.width());
  for (int y = 0; y < height; ++y) {
    const std::uint8_t* allowed = mask.Row(nearest(y, height, mask.height()));
    std::uint8_t* opacity = photo.opacity.Row(y);
    for (int x = 0; x < width; ++x) opacity[x] = allowed[columns[x]] != 0 ? opacity[x] : 0;
  }
}

template <class Work>
void NamingTheMask(const PhotoSource& source, const Work& work) {
  if (!source.mask.empty()) NamingInErrors(fmt::format("its mask {}", source.mask.string()), work);
}

}  // namespace

PhotoSources FindPhotoSources(const Job& job) {
  const fs::path& folder = job.photo_folder;
  const fs::path& database = job.request.database;
  const Settings& settings = job.settings;
  for (const auto& [option, path] :
       {std::pair("masks", settings.masks), {"image-list", settings.image_list}}) {
    if (path.empty() || fs::exists(path)) continue;
    Fail("{0}: no such file or folder; give --{1} again, or --reset {1}", path.string(), option);
  }
  if (std::error_code missing; fs::equivalent(folder, settings.masks, missing)) {
    Fail("{}: the masks need a folder of their own", folder.string());
  }
  PhotoFolder found = ScanPhotoFolder(folder, settings.masks, database);
  PhotoSources sources{
      {}, std::move(found.unreadable), std::move(found.passed_links), found.other_files, {}};
  for (const PhotoFile& file : found.photos) {
    sources.photos.push_back(
        {file.name, folder / file.name, {}, file.size_bytes, StampOf(folder / file.name)});
  }
  if (!settings.masks.empty()) AddMasks(settings.masks, database, sources);
  if (!settings.image_list.empty()) KeepListed(job, sources);
  return sources;
}

PhotoBytes::PhotoBytes(const PhotoSource& source)
    : source_(source), photo_(ReadFile(source.photo)) {
  NamingTheMask(source, [&] { mask_ = ReadFile(source.mask); });
}

Photo PhotoBytes::Decode() const {
  Photo photo = DecodePhoto(photo_);
  NamingTheMask(source_, [&] { ApplyMask(DecodeMask(mask_), photo); });
  return photo;
}

}  // namespace tiepoint
