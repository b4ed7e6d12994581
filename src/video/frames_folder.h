#pragma once

// The frames folder of a scene, in which every image name resolves:
//
//   frame_000123.jpg                  a frame of the first clip that was named by itself
//   day1/walk.mp4/frame_000123.jpg    a frame of any other clip
//   day1/walk.mp4.track2/...          the frames of its second video track
//   day1/IMG_7.jpg                    a link to a photo that lies beside the clips

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "video/frame_files.h"

namespace tiepoint {

// What a frames folder holds. All names are relative to it, and its top is "".
struct FramesFolderContents {
  // Returns the folder whose record says that it holds this track of the clip with this content.
  std::optional<std::string> RecordedFolderOf(Hash content_id, int track) const;

  // These are the folders that hold frames, each with their source if that is recorded.
  std::map<std::string, std::optional<TrackSource>> track_folders;
  std::set<std::string> links;
  // This is the folder of clips and photos that it was made from, or empty.
  std::filesystem::path source_folder;
};

// Lists the frames folder at `root`, which need not exist.
FramesFolderContents ListFramesFolder(const std::filesystem::path& root);

// Throws if the frames folder holds a photo that Tiepoint did not put there.
void RequireOnlyFramesAndLinks(const std::filesystem::path& root,
                               const FramesFolderContents& contents);

// Creates the frames folder, and records that it is made from `source_folder`.
void RecordSourceFolder(const std::filesystem::path& root,
                        const std::filesystem::path& source_folder);

// Gives each of the `photos` in `source_folder` a link of the same name under `root`, and removes
// the `earlier_links` that lead nowhere or elsewhere.
void LinkPhotos(const std::filesystem::path& root, const std::filesystem::path& source_folder,
                const std::set<std::string>& photos, const std::set<std::string>& earlier_links);

}  // namespace tiepoint
