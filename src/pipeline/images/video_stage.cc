#include "pipeline/images/video_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/frames_source.h"
#include "pipeline/images/clip_finder.h"
#include "pipeline/images/clip_shoot_check.h"
#include "pipeline/images/frame_advice.h"
#include "pipeline/images/track_folder_chooser.h"
#include "video/frame_limit.h"
#include "video/frames_folder.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// Tells whether the frames are this database's. They still are after a job that passed over the
// clips, and so made the folder of those the database's photo folder.
bool OwnsFramesFolder(const fs::path& frames_folder, Store& store) {
  const fs::path photo_folder = store.PhotoFolder();
  if (IsSameFile(photo_folder, frames_folder)) return true;
  if (!IsSameFile(photo_folder, SourceFolderOfFrames(frames_folder))) return false;
  const auto is_there = [&](const auto& track) {
    return ReadTrackRecord(frames_folder / track.first).has_value();
  };
  return IsSameFile(frames_folder, DefaultFramesFolderOf(store.name())) ||
         std::ranges::any_of(TrackFoldersInCatalog(store.catalog()), is_there);
}

FrameOverwritePolicy OverwritePolicyOf(const VideoStageInputs& inputs, Store& store) {
  if (inputs.replaces_any_frame) return FrameOverwritePolicy::kReplaceAny;
  return OwnsFramesFolder(inputs.frames_folder, store)
             ? FrameOverwritePolicy::kRemoveIfReproducibleFromClip
             : FrameOverwritePolicy::kNeverRemoveFrames;
}

// Brings a frames folder up to date with the clips of one job.
class SceneWriter {
 public:
  SceneWriter(const VideoStageInputs& inputs, bool is_folder_given, Store& store, Runtime& runtime)
      : inputs_(inputs),
        root_(inputs.frames_folder),
        catalog_(store.catalog()),
        is_folder_given_(is_folder_given),
        context_{.options = inputs.options,
                 .policy = OverwritePolicyOf(inputs, store),
                 .threads = runtime.threads(),
                 .progress = runtime.progress(),
                 .stop = runtime.stop(),
                 .has_rig = inputs.has_rig},
        contents_(ListFramesFolder(root_)),
        chooser_(root_, contents_, catalog_, context_, is_folder_given) {}

  SceneOfClips WriteOneClip() && {
    const Clip clip(inputs_.clip_or_folder);
    RequireOnlyFramesAndLinks(root_, contents_);
    AddClip(clip, inputs_.clip_or_folder.filename());
    for (const auto& [id, image] : catalog_.images) {
      if (!image.left_out && contents_.links.contains(image.name)) scene_.photos.insert(image.name);
    }
    return Finish();
  }

  SceneOfClips WriteFolder(const PhotoFolderScan& scan, const std::vector<std::string>& clips) && {
    const fs::path& folder = inputs_.clip_or_folder;
    const auto is_usable = [&](const std::string& name) { return IsKnownOrReadable(name); };
    const auto first_usable = std::ranges::find_if(clips, is_usable);
    if (first_usable == clips.end()) return std::move(scene_);
    RequireOnlyFramesAndLinks(root_, contents_);
    RequireSameShootOfClips(inputs_, clips, contents_);
    scene_.photos = PhotosOtherThanFrames(folder, scan, clips, root_, context_);
    RecordSourceFolder(root_, folder);
    std::for_each(first_usable, clips.end(), [&](const auto& name) { AddClipOfFolder(name); });
    LinkPhotos(root_, folder, scene_.photos, contents_.links);
    return Finish();
  }

 private:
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
    if (!contents_.RecordedFolderOf(clip.content_id(), 0) && !chooser_.IsClipAtTop(clip, name))
      RequireReadableClip(clip, context_.stop);
    return true;
  } catch (const UnreadableClip& error) {
    RecordUnreadableClip(name, error);
    return false;
  }

  // A track has no summary if this job did not bring its frames up to date.
  void AddToScene(const std::string& folder,
                  const std::optional<FrameExtractionSummary>& summary = {}) {
    auto& entry = scene_.track_folders[folder];
    if (summary) entry = summary;
    chooser_.Claim(folder);
  }

  FrameExtractionSummary AddTrack(const Clip& clip, const std::string& name, int track) {
    const std::string folder = chooser_.FolderFor(clip, name, track);
    try {
      const FrameExtractionSummary summary = WriteFrames({.clip = clip,
                                                          .folder = PathOf(folder),
                                                          .track = track,
                                                          .name = name,
                                                          .is_from_folder = is_folder_given_,
                                                          .names_first_camera = !folder.empty()},
                                                         context_);
      AddToScene(folder, summary);
      return summary;
    } catch (const UnreadableClip&) {
      if (contents_.track_folders.contains(folder)) AddToScene(folder);
      throw;
    }
  }

  void AddClip(const Clip& clip, const std::string& name) {
    const int tracks = AddTrack(clip, name, 0).tracks_in_clip;
    for (int track = 1; track < tracks; ++track) {
      try {
        AddTrack(clip, name, track);
      } catch (const UnreadableClip& error) {
        context_.progress.Warning(fmt::format("ignored track {} of {}", track + 1, error.what()));
      }
    }
  }

  // A clip that cannot be read today keeps any frames that it gave earlier.
  void AddClipOfFolder(const std::string& name) try {
    const Clip clip(inputs_.clip_or_folder / name);
    const auto [first, is_new] = names_by_content_.emplace(clip.content_id(), name);
    if (!is_new) {
      context_.progress.Notice(fmt::format("ignored {}, a copy of {}", name, first->second));
      return;
    }
    AddClip(clip, name);
    ++scene_.clips_of_folder;
  } catch (const UnreadableClip& error) {
    RecordUnreadableClip(name, error);
    for (int track = 0; contents_.track_folders.contains(TrackFolderNameOf(name, track)); ++track)
      AddToScene(TrackFolderNameOf(name, track));
  }

  fs::path PathOf(const std::string& folder) const {
    return folder.empty() ? root_ : root_ / folder;
  }

  // Adds the clips that the database has from earlier jobs. A folder speaks for its own clips, so
  // one that it no longer holds is left out.
  void KeepEarlierClips() {
    std::map<std::string, bool> is_in_use = TrackFoldersInCatalog(catalog_);
    for (const auto& [folder, source] : contents_.track_folders) {
      const bool is_gone = is_folder_given_ && source && source->is_from_folder;
      if (is_in_use[folder] && !is_gone) AddToScene(folder);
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
    WarnOfUnsuitableFrames(inputs_, scene_, frames, context_.progress);
    return std::move(scene_);
  }

  const VideoStageInputs& inputs_;
  const fs::path& root_;
  const Catalog& catalog_;
  const bool is_folder_given_;
  const FrameExtractionContext context_;
  FramesFolderContents contents_;
  TrackFolderChooser chooser_;
  std::map<Hash, std::string> names_by_content_;
  SceneOfClips scene_;
};

}  // namespace

fs::path DefaultFramesFolderOf(fs::path database) { return database.replace_extension(".frames"); }

bool SceneOfClips::Has(const std::string& name) const {
  const std::optional<std::string> folder = TrackFolderOfImage(name);
  return photos.contains(name) || (folder && track_folders.contains(*folder));
}

SceneOfClips WriteFramesOfClip(const VideoStageInputs& inputs, Store& store, Runtime& runtime) {
  return runtime.timeline().Time("video", [&] {
    return SceneWriter(inputs, /*is_folder_given=*/false, store, runtime).WriteOneClip();
  });
}

SceneOfClips WriteFramesOfFolder(const VideoStageInputs& inputs, const PhotoFolderScan& scan,
                                 const std::vector<std::string>& clips, Store& store,
                                 Runtime& runtime) {
  return runtime.timeline().Time("video", [&] {
    return SceneWriter(inputs, /*is_folder_given=*/true, store, runtime).WriteFolder(scan, clips);
  });
}

RemovalCounts RemoveImagesOfDroppedFrames(const VideoStageInputs& inputs, const SceneOfClips& scene,
                                          Store& store) {
  // After a run on another folder, images of these names may be that folder's photos.
  if (!OwnsFramesFolder(inputs.frames_folder, store)) return {};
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
