#pragma once

// The files in the folder of one video track: its frames, and a hidden record of where they are
// from. A frame that --max-frames leaves over is kept as a hidden spare, so that another limit or
// another clip needs no decoding.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/hash.h"

namespace tiepoint {

// What a job may do to the frames that a folder already holds.
enum class FrameOverwritePolicy : std::uint8_t {
  // No frame may be removed, because another database may need them all.
  kNeverRemoveFrames,
  // A frame may be removed if the clip gives exactly the same bytes again, so that nothing is lost.
  kRemoveIfReproducibleFromClip,
  // Any frame may be replaced or removed, as --force allows.
  kReplaceAny,
};

// Returns the frame number in a file name such as "frame_000123.jpg", or nothing for any other
// name.
std::optional<std::size_t> FrameNumberOf(std::string_view name);

// Returns the path that a frame has while it is in use, or while it is a spare.
std::filesystem::path FramePath(const std::filesystem::path& folder, std::size_t number);
std::filesystem::path SpareFramePath(const std::filesystem::path& folder, std::size_t number);

// Returns whether the file has the JPEG comment of a frame, or is empty, as after a power cut.
bool HasMarkOfFrame(const std::filesystem::path& file);

struct FrameFile {
  std::filesystem::path path;
  std::int64_t size_bytes = 0;
  bool is_spare = false;
};

// These are by frame number.
using FrameFiles = std::map<std::size_t, FrameFile>;

// Returns the files that are named as frames or spares in `folder` itself, which need not exist.
// Links do not count.
FrameFiles ListFrameFiles(const std::filesystem::path& folder);

// The video track that a folder's frames are from.
struct TrackSource {
  // This is Clip::content_id().
  Hash content_id = 0;
  // This is the hash of the clip's name within the scene.
  Hash name_hash = 0;
  int track = 0;
  int tracks_in_clip = 1;
  // This is true if the clip was found in a folder, and false if it was named itself.
  bool is_from_folder = false;
};

// The outcome of decoding a track. It is stored beside the frames, so that a later run need not
// decode the track again.
struct TrackRecord {
  // This hashes the clip, the options, and the frames' names and sizes. It is 0 while the folder is
  // incomplete.
  Hash inputs_and_frames = 0;
  std::size_t frames_in_clip = 0;
  // These are the signs of damage to the clip on one line, or empty for a sound clip.
  std::string damage_report = {};
  // Release 0.1 did not record this.
  std::optional<TrackSource> source = {};
};

// Returns the folder's record, or nothing if it has none that can be read.
std::optional<TrackRecord> ReadTrackRecord(const std::filesystem::path& folder);
// Replaces the folder's record in one step. The record must have a source.
void WriteTrackRecord(const std::filesystem::path& folder, const TrackRecord& record);

// Returns the hidden path at which the new contents of `path` wait until they are moved into place.
std::filesystem::path StagedPathOf(const std::filesystem::path& path);
// Writes the bytes to StagedPathOf(path). Errors name `path`.
void WriteStagedFile(const std::filesystem::path& path, std::string_view bytes);
// Removes all staged files from the folder, as far as it can.
void RemoveStagedFiles(const std::filesystem::path& folder);
// Renames a file or a folder, or throws an Error that names `to`.
void MoveInto(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tiepoint
