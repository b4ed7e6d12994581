#include "pipeline/images/video_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/clip_names.h"
#include "base/fail.h"
#include "base/file.h"
#include "image/photo_names.h"
#include "pipeline/images/clip_finder.h"
#include "video/frame_limit.h"
#include "video/scene_folder.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// A scene of fewer images than this gets advice on how to have more.
constexpr std::size_t kMinImagesWithoutAdvice = 5;

bool IsStoredPhotoFolder(const fs::path& folder, Store& store) {
  return IsSameFile(store.Read(&ReadPhotoFolder), folder);
}

FrameOverwritePolicy OverwritePolicyOf(const VideoStageInputs& inputs, Store& store) {
  if (inputs.replaces_any_frame) return FrameOverwritePolicy::kReplaceAny;
  return IsStoredPhotoFolder(inputs.frames_folder, store)
             ? FrameOverwritePolicy::kRemoveIfReproducibleFromClip
             : FrameOverwritePolicy::kNeverRemoveFrames;
}

// Returns the folder of an image that is named as a frame, and nothing for any other.
std::optional<std::string> TrackFolderOfImage(const fs::path& name) {
  if (!FrameNumberOf(name.filename().native())) return std::nullopt;
  return name.parent_path();
}

// Returns the usual name of the folder for a track of the clip with this name.
std::string TrackFolderNameOf(const std::string& clip, int track) {
  // A hidden folder would not be searched for photos.
  const std::string visible = IsHiddenName(clip) ? "_" + clip : clip;
  return track == 0 ? visible : fmt::format("{}{}{}", visible, kTrackFolderSuffix, track + 1);
}

// Brings a frames folder up to date with the clips of one job.
class SceneWriter {
 public:
  SceneWriter(const VideoStageInputs& inputs, Store& store, Runtime& runtime)
      : inputs_(inputs),
        root_(inputs.frames_folder),
        images_(store.catalog().images),
        context_{.options = inputs.options,
                 .policy = OverwritePolicyOf(inputs, store),
                 .threads = runtime.threads(),
                 .progress = runtime.progress(),
                 .stop = runtime.stop(),
                 .has_rig = inputs.has_rig},
        contents_(ListFramesFolder(root_)) {
    for (const auto& [id, image] : images_) {
      if (const auto folder = TrackFolderOfImage(image.name))
        is_folder_in_use_[*folder] |= !image.left_out;
    }
  }

  SceneOfClips WriteOneClip() && {
    const Clip clip(inputs_.clip_or_folder);
    RequireOnlyFramesAndLinks(root_, contents_);
    AddClip(clip, inputs_.clip_or_folder.filename());
    for (const auto& [id, image] : images_) {
      if (!image.left_out && contents_.links.contains(image.name)) scene_.photos.insert(image.name);
    }
    return Finish();
  }

  SceneOfClips WriteFolder(const PhotoFolderScan& scan, const std::vector<std::string>& clips) && {
    is_folder_given_ = true;
    const fs::path& folder = inputs_.clip_or_folder;
    const auto is_usable = [&](const std::string& name) { return IsKnownOrReadable(name); };
    const auto first_usable = std::ranges::find_if(clips, is_usable);
    if (first_usable == clips.end()) return std::move(scene_);
    RequireOnlyFramesAndLinks(root_, contents_);
    RequireSameShoot(clips);
    scene_.photos = PhotosOtherThanFrames(folder, scan, clips, root_, context_);
    RecordPhotoFolder(root_, folder);
    std::for_each(first_usable, clips.end(), [&](const auto& name) { AddClipOfFolder(name); });
    LinkPhotos(root_, folder, scene_.photos, contents_.links);
    return Finish();
  }

 private:
  // Returns the folder whose record says that it holds this track.
  std::optional<std::string> RecordedFolderOf(const Clip& clip, int track) const {
    for (const auto& [folder, source] : contents_.track_folders) {
      if (source && source->content_id == clip.content_id() && source->track == track)
        return folder;
    }
    return std::nullopt;
  }

  void RecordUnreadableClip(const std::string& name, const UnreadableClip& error) {
    std::string_view cause = error.what();
    const std::string subject = (inputs_.clip_or_folder / name).string() + ": ";
    if (cause.starts_with(subject)) cause.remove_prefix(subject.size());
    scene_.unreadable_clips.push_back({name, std::string(cause.substr(0, cause.find("; IMAGES")))});
  }

  // Tells whether a clip of the folder has frames already or can give some. Only the second needs
  // ffmpeg.
  bool IsKnownOrReadable(const std::string& name) try {
    if (contents_.track_folders.contains(name)) return true;
    const Clip clip(inputs_.clip_or_folder / name);
    if (!RecordedFolderOf(clip, 0) && !IsClipAtTop(clip, name))
      RequireReadableClip(clip, context_.stop);
    return true;
  } catch (const UnreadableClip& error) {
    RecordUnreadableClip(name, error);
    return false;
  }

  // Throws if the frames folder was made from another folder, and has none of these clips. Its
  // links would otherwise lead to other photos of the same names.
  void RequireSameShoot(const std::vector<std::string>& clips) const {
    const auto is_known = [&](const std::string& name) {
      try {
        return RecordedFolderOf(Clip(inputs_.clip_or_folder / name), 0).has_value();
      } catch (const UnreadableClip&) {
        return false;
      }
    };
    if (inputs_.replaces_any_frame || contents_.photo_folder.empty() ||
        contents_.track_folders.empty() ||
        IsSameFile(contents_.photo_folder, inputs_.clip_or_folder) ||
        std::ranges::any_of(clips, is_known)) {
      return;
    }
    Fail(
        "{}: these are not the clips that {} was made from, which were in {}; name a new database "
        "or other --frames, or give --force to put them in their place",
        inputs_.clip_or_folder.string(), root_.string(), contents_.photo_folder.string());
  }

  // Tells whether the frames at the top are this clip's, or those of an earlier one of its name.
  bool IsClipAtTop(const Clip& clip, const std::string& name) const {
    const auto top = contents_.track_folders.find("");
    if (top == contents_.track_folders.end() || scene_.track_folders.contains("")) return false;
    return (top->second && top->second->name_hash == HashOf(name)) ||
           HoldsFramesOf(root_, clip, context_);
  }

  // A clip that is named by itself goes to the top if it is the scene's first, or if the frames
  // that were there have been deleted.
  bool IsTopFreeFor(const std::string& usual_folder) const {
    return !is_folder_given_ && contents_.photo_folder.empty() &&
           !contents_.track_folders.contains("") && !is_folder_in_use_.contains(usual_folder) &&
           (contents_.track_folders.empty() || is_folder_in_use_.contains(""));
  }

  // Returns the folder for a track's frames. That of a clip which was renamed within the given
  // folder takes the new name, unless it is the top.
  std::string ChooseFolderFor(const Clip& clip, const std::string& name, int track) {
    std::string usual = TrackFolderNameOf(name, track);
    const std::optional<std::string> recorded = RecordedFolderOf(clip, track);
    const bool is_taken = contents_.track_folders.contains(usual);
    if (!recorded || scene_.track_folders.contains(*recorded)) {
      const bool is_top =
          track == 0 && !is_taken && (IsClipAtTop(clip, name) || IsTopFreeFor(usual));
      return is_top ? "" : usual;
    }
    if (!is_folder_given_ || is_taken || recorded->empty() ||
        context_.policy == FrameOverwritePolicy::kNeverRemoveFrames) {
      return *recorded;
    }
    std::error_code reported_by_move;
    fs::create_directories((root_ / usual).parent_path(), reported_by_move);
    MoveInto(root_ / *recorded, root_ / usual);
    contents_.track_folders[usual] = contents_.track_folders.extract(*recorded).mapped();
    return usual;
  }

  FrameExtractionSummary AddTrack(const Clip& clip, const std::string& name, int track) {
    const std::string folder = ChooseFolderFor(clip, name, track);
    try {
      const FrameExtractionSummary summary = WriteFrames({.clip = clip,
                                                          .folder = PathOf(folder),
                                                          .track = track,
                                                          .name = name,
                                                          .is_from_folder = is_folder_given_,
                                                          .names_first_camera = !folder.empty()},
                                                         context_);
      scene_.track_folders[folder] = summary;
      return summary;
    } catch (const UnreadableClip&) {
      if (contents_.track_folders.contains(folder)) scene_.track_folders.try_emplace(folder);
      throw;
    }
  }

  void AddClip(const Clip& clip, const std::string& name) {
    const int tracks = AddTrack(clip, name, 0).tracks_in_clip;
    for (int track = 1; track < tracks; ++track) {
      try {
        AddTrack(clip, name, track);
      } catch (const UnreadableClip& error) {
        context_.progress.Warning(
            fmt::format("passed over track {} of {}", track + 1, error.what()));
      }
    }
  }

  // A clip that cannot be read today keeps any frames that it gave earlier.
  void AddClipOfFolder(const std::string& name) try {
    const Clip clip(inputs_.clip_or_folder / name);
    const auto [first, is_new] = names_by_content_.emplace(clip.content_id(), name);
    if (!is_new) {
      context_.progress.Notice(fmt::format("passed over {}, a copy of {}", name, first->second));
      return;
    }
    AddClip(clip, name);
    ++scene_.clips_of_folder;
  } catch (const UnreadableClip& error) {
    RecordUnreadableClip(name, error);
    for (int track = 0; contents_.track_folders.contains(TrackFolderNameOf(name, track)); ++track)
      scene_.track_folders.try_emplace(TrackFolderNameOf(name, track));
  }

  fs::path PathOf(const std::string& folder) const {
    return folder.empty() ? root_ : root_ / folder;
  }

  // Adds the clips that the database has from earlier jobs. A folder speaks for its own clips, so
  // one that it no longer holds is left out.
  void KeepEarlierClips() {
    for (const auto& [folder, source] : contents_.track_folders) {
      const auto in_use = is_folder_in_use_.find(folder);
      const bool is_gone = is_folder_given_ && source && source->is_from_folder;
      if (in_use != is_folder_in_use_.end() && in_use->second && !is_gone)
        scene_.track_folders.try_emplace(folder);
    }
  }

  SceneOfClips Finish() {
    KeepEarlierClips();
    std::vector<fs::path> folders;
    folders.reserve(scene_.track_folders.size());
    for (const auto& [folder, summary] : scene_.track_folders) folders.push_back(PathOf(folder));
    const std::size_t frames =
        LimitFramesInUse(folders, inputs_.options.max_frames, context_.policy);
    const std::string links =
        scene_.photos.empty() ? "" : fmt::format(" and links to {} photo(s)", scene_.photos.size());
    context_.progress.Notice(
        fmt::format("{} frame(s) of {} clip(s){} are in {}, the mapper's image path", frames,
                    folders.size(), links, root_.string()));
    if (frames + scene_.photos.size() < kMinImagesWithoutAdvice)
      context_.progress.Warning(
          fmt::format("{} frame(s) are few for a model; {}", frames, Advice(frames)));
    if (inputs_.has_rig && inputs_.options.frame_rate == 0 && folders.size() > 1) {
      context_.progress.Warning(
          "frames that are chosen by motion are at other instants in each clip; give a "
          "--frame-rate if the clips are the rig's");
    }
    return std::move(scene_);
  }

  std::string_view Advice(std::size_t frames) const {
    if (std::cmp_equal(frames, inputs_.options.max_frames)) return "give a higher --max-frames";
    std::size_t frames_in_clips = 0;
    for (const auto& [folder, summary] : scene_.track_folders)
      frames_in_clips += summary ? summary->frames_in_clip : 0;
    if (frames == frames_in_clips) return "the video has no more, so add another clip or photos";
    if (inputs_.options.frame_rate > 0) return "give a higher --frame-rate, or 0 to go by motion";
    return "the view hardly changes, so film for longer while you walk around the subject, or give "
           "a --frame-rate if only a small object moves";
  }

  const VideoStageInputs& inputs_;
  const fs::path& root_;
  const std::map<ImageId, ImageRecord>& images_;
  const FrameExtractionContext context_;
  FramesFolderContents contents_;
  // This has the folders of which the database holds frames, and whether any is not left out.
  std::map<std::string, bool> is_folder_in_use_;
  bool is_folder_given_ = false;
  std::map<Hash, std::string> names_by_content_;
  SceneOfClips scene_;
};

}  // namespace

bool SceneOfClips::Has(const std::string& name) const {
  const std::optional<std::string> folder = TrackFolderOfImage(name);
  return photos.contains(name) || (folder && track_folders.contains(*folder));
}

SceneOfClips WriteFramesOfClip(const VideoStageInputs& inputs, Store& store, Runtime& runtime) {
  return runtime.timeline().Time(
      "video", [&] { return SceneWriter(inputs, store, runtime).WriteOneClip(); });
}

SceneOfClips WriteFramesOfFolder(const VideoStageInputs& inputs, const PhotoFolderScan& scan,
                                 const std::vector<std::string>& clips, Store& store,
                                 Runtime& runtime) {
  return runtime.timeline().Time(
      "video", [&] { return SceneWriter(inputs, store, runtime).WriteFolder(scan, clips); });
}

RemovalCounts RemoveImagesOfDroppedFrames(const VideoStageInputs& inputs, const SceneOfClips& scene,
                                          Store& store) {
  // After a run on another folder, images of these names may be that folder's photos.
  if (!IsStoredPhotoFolder(inputs.frames_folder, store)) return {};
  const auto is_dropped_frame = [&](const std::string& name) {
    const fs::path path = inputs.frames_folder / name;
    const std::optional<std::size_t> number = FrameNumberOf(path.filename().native());
    if (!number || !scene.Has(name) || fs::exists(path)) return false;
    if (fs::exists(SpareFramePath(path.parent_path(), *number))) return true;
    const auto track = scene.track_folders.find(fs::path(name).parent_path());
    if (track == scene.track_folders.end()) return false;
    const std::optional<FrameExtractionSummary>& frames = track->second;
    return frames && (inputs.replaces_any_frame ||
                      (frames->is_clip_undamaged && *number < frames->frames_in_clip));
  };
  return RemoveImagesWithoutForeignWork(is_dropped_frame, store);
}

}  // namespace tiepoint
