#include "pipeline/images/clip_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/unicode.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// A Live Photo's clip lasts about 3 seconds. A longer clip with a photo's name has a cover picture.
constexpr double kMaxLivePhotoSeconds = 6;

// Returns the part of a name that a Live Photo's two files share. An iPhone's own copy of the clip
// may be IMG_7_HEVC.MOV.
std::string LivePhotoStemOf(fs::path name) {
  constexpr std::string_view kSuffix = "_hevc";
  std::string stem = CaseFolded(name.replace_extension().native());
  if (stem.ends_with(kSuffix)) stem.resize(stem.size() - kSuffix.size());
  return stem;
}

bool IsAsShortAsALivePhoto(const fs::path& clip) try {
  const std::optional<double> seconds = Clip(clip).MovieDurationSeconds();
  return seconds && *seconds <= kMaxLivePhotoSeconds;
} catch (const UnreadableClip&) {
  return false;
}

}  // namespace

std::vector<std::string> ClipsOtherThanLivePhotos(const fs::path& folder,
                                                  const PhotoFolderScan& scan, Progress& progress) {
  if (scan.clips.empty()) return {};
  std::set<std::string> photo_stems;
  for (const PhotoFile& photo : scan.photos) photo_stems.insert(LivePhotoStemOf(photo.name));
  std::vector<std::string> clips, live;
  for (const std::string& name : scan.clips) {
    const bool is_live =
        photo_stems.contains(LivePhotoStemOf(name)) && IsAsShortAsALivePhoto(folder / name);
    (is_live ? live : clips).push_back(name);
  }
  if (!live.empty()) {
    progress.Notice(fmt::format("ignored the short clips of {} Live Photo(s), such as {}",
                                live.size(), live.front()));
  }
  return clips;
}

std::set<std::string> PhotosOtherThanFrames(const fs::path& folder, const PhotoFolderScan& scan,
                                            const std::vector<std::string>& clips,
                                            const fs::path& frames_folder,
                                            const FrameExtractionContext& context) {
  const auto is_taken_anyway = [&](const fs::path& frames) {
    const auto is_source = [&](const std::string& name) {
      try {
        return HoldsFramesOf(frames, Clip(folder / name), context);
      } catch (const UnreadableClip&) {
        return false;
      }
    };
    if (!ReadTrackRecord(frames) || std::ranges::none_of(clips, is_source)) return false;
    context.progress.Notice(
        fmt::format("ignored the frames in {}, since their clip is used", frames.string()));
    return true;
  };
  std::error_code unreachable;
  const std::string own_frames = fs::relative(frames_folder, folder, unreachable).native() + '/';
  std::map<fs::path, bool> is_folder_taken;
  std::set<std::string> photos;
  for (const PhotoFile& photo : scan.photos) {
    if (photo.name.starts_with(own_frames)) continue;
    const fs::path path = folder / photo.name;
    if (FrameNumberOf(path.filename().native())) {
      const auto [taken, is_new] = is_folder_taken.try_emplace(path.parent_path());
      if (is_new) taken->second = is_taken_anyway(path.parent_path());
      if (taken->second) continue;
    }
    photos.insert(photo.name);
  }
  return photos;
}

}  // namespace tiepoint
