#pragma once

// Names the folders that hold the frames of a scene's video tracks. All names are relative to the
// frames folder, whose top is "".

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "store/store.h"
#include "video/frames_folder.h"
#include "video/video.h"

namespace tiepoint {

// Returns the folder of an image that is named as a frame, and nothing for any other.
std::optional<std::string> TrackFolderOfImage(const std::filesystem::path& name);

// Returns the usual name of the folder for a track of the clip with this name.
std::string TrackFolderNameOf(const std::string& clip, int track);

// Returns the folders of which the database holds frames, and whether any of those is in use.
std::map<std::string, bool> TrackFoldersInCatalog(const Catalog& catalog);

class TrackFolderChooser {
 public:
  // `contents` lists the frames folder at `root`, and is kept up to date as folders are renamed.
  TrackFolderChooser(std::filesystem::path root, FramesFolderContents& contents,
                     const Catalog& catalog, const FrameExtractionContext& context,
                     bool is_folder_given);

  // Tells whether the frames at the top are this clip's, or those of an earlier one of its name.
  bool IsClipAtTop(const Clip& clip, const std::string& name) const;

  // Returns the folder for a track's frames. That of a clip which was renamed within the given
  // folder takes the new name, unless it is the top.
  std::string FolderFor(const Clip& clip, const std::string& name, int track);

  // Notes that a track of this job has the folder, so that no other is given it.
  void Claim(const std::string& folder) { claimed_.insert(folder); }

 private:
  bool IsTopFreeFor(const std::string& usual_folder) const;

  std::filesystem::path root_;
  FramesFolderContents& contents_;
  std::map<std::string, bool> folders_in_catalog_;
  const FrameExtractionContext& context_;
  bool is_folder_given_;
  std::set<std::string> claimed_;
};

}  // namespace tiepoint
