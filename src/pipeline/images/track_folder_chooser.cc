#include "pipeline/images/track_folder_chooser.h"

#include <fmt/format.h>

#include <utility>

#include "base/clip_names.h"
#include "image/photo_names.h"

namespace tiepoint {

namespace fs = std::filesystem;

std::optional<std::string> TrackFolderOfImage(const fs::path& name) {
  if (!FrameNumberOf(name.filename().native())) return std::nullopt;
  return name.parent_path();
}

std::string TrackFolderNameOf(const std::string& clip, int track) {
  // A hidden folder would not be searched for photos.
  const std::string visible = IsHiddenName(clip) ? "_" + clip : clip;
  return track == 0 ? visible : fmt::format("{}{}{}", visible, kTrackFolderSuffix, track + 1);
}

std::map<std::string, bool> TrackFoldersInCatalog(const Catalog& catalog) {
  std::map<std::string, bool> is_in_use;
  for (const auto& [id, image] : catalog.images) {
    if (const auto folder = TrackFolderOfImage(image.name)) is_in_use[*folder] |= !image.left_out;
  }
  return is_in_use;
}

TrackFolderChooser::TrackFolderChooser(fs::path root, FramesFolderContents& contents,
                                       const Catalog& catalog,
                                       const FrameExtractionContext& context, bool is_folder_given)
    : root_(std::move(root)),
      contents_(contents),
      folders_in_catalog_(TrackFoldersInCatalog(catalog)),
      context_(context),
      is_folder_given_(is_folder_given) {}

bool TrackFolderChooser::IsClipAtTop(const Clip& clip, const std::string& name) const {
  const auto top = contents_.track_folders.find("");
  if (top == contents_.track_folders.end() || claimed_.contains("")) return false;
  return (top->second && top->second->name_hash == HashOf(name)) ||
         HoldsFramesOf(root_, clip, context_);
}

// A clip that is named by itself goes to the top if it is the scene's first, or if the frames
// that were there have been deleted.
bool TrackFolderChooser::IsTopFreeFor(const std::string& usual_folder) const {
  return !is_folder_given_ && contents_.source_folder.empty() &&
         !contents_.track_folders.contains("") && !folders_in_catalog_.contains(usual_folder) &&
         (contents_.track_folders.empty() || folders_in_catalog_.contains(""));
}

std::string TrackFolderChooser::FolderFor(const Clip& clip, const std::string& name, int track) {
  std::string usual = TrackFolderNameOf(name, track);
  const std::optional<std::string> recorded = contents_.RecordedFolderOf(clip.content_id(), track);
  const bool is_taken = contents_.track_folders.contains(usual);
  if (!recorded || claimed_.contains(*recorded)) {
    const bool is_top = track == 0 && !is_taken && (IsClipAtTop(clip, name) || IsTopFreeFor(usual));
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

}  // namespace tiepoint
