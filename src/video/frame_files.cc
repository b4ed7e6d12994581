#include "video/frame_files.h"

#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "video/frame_jpeg.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTrackRecordFileName = ".tiepoint-frames";
constexpr std::string_view kStagedFileNamePrefix = ".tiepoint-unfinished-";
constexpr std::string_view kSpareFileNamePrefix = ".spare-";
constexpr std::string_view kFrameFileNamePrefix = "frame_";

std::string FrameFileName(std::size_t number) {
  return fmt::format("{}{:06}.jpg", kFrameFileNamePrefix, number);
}

}  // namespace

std::optional<std::size_t> FrameNumberOf(std::string_view name) {
  if (!name.starts_with(kFrameFileNamePrefix)) return std::nullopt;
  const std::string_view rest = name.substr(kFrameFileNamePrefix.size());
  const auto number = ParseNumber<std::size_t>(rest.substr(0, rest.find('.')));
  return number && name == FrameFileName(*number) ? number : std::nullopt;
}

fs::path FramePath(const fs::path& folder, std::size_t number) {
  return folder / FrameFileName(number);
}

fs::path SpareFramePath(const fs::path& folder, std::size_t number) {
  return folder / (std::string(kSpareFileNamePrefix) + FrameFileName(number));
}

bool HasMarkOfFrame(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) FailWithErrno(file.string());
  std::string start(kFrameHeaderBytes + 20, 0);
  return stream.read(start.data(), std::ssize(start)).gcount() == 0 ||
         start.find(kJpegCommentMarkingFrames) != std::string::npos;
}

FrameFiles ListFrameFiles(const fs::path& folder) try {
  FrameFiles frames;
  std::error_code reported_on_writing;
  if (!fs::is_directory(folder, reported_on_writing)) return frames;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const bool is_spare = name.starts_with(kSpareFileNamePrefix);
    const auto number = FrameNumberOf(name.substr(is_spare ? kSpareFileNamePrefix.size() : 0));
    if (!number || entry.is_symlink() || !entry.is_regular_file()) continue;
    // A frame in use comes before a spare of its number, which a copy of the folder may have left.
    if (!is_spare || !frames.contains(*number))
      frames[*number] = {entry.path(), static_cast<std::int64_t>(entry.file_size()), is_spare};
  }
  return frames;
} catch (const fs::filesystem_error& error) {
  FailWithErrno(folder.string(), error.code().value());
}

std::optional<TrackRecord> ReadTrackRecord(const fs::path& folder) {
  std::ifstream file(folder / kTrackRecordFileName);
  TrackRecord record;
  file >> record.inputs_and_frames >> record.frames_in_clip;
  std::getline(file.ignore(), record.damage_report);
  if (!file.good()) return std::nullopt;
  TrackSource source;
  if (file >> source.content_id >> source.name_hash >> source.track >> source.tracks_in_clip >>
      source.is_from_folder) {
    record.source = source;
  }
  return record;
}

void WriteTrackRecord(const fs::path& folder, const TrackRecord& record) {
  const TrackSource source = record.source.value_or(TrackSource());
  const fs::path path = folder / kTrackRecordFileName;
  WriteStagedFile(path, fmt::format("{} {}\n{}\n{} {} {} {} {:d}\n", record.inputs_and_frames,
                                    record.frames_in_clip, record.damage_report, source.content_id,
                                    source.name_hash, source.track, source.tracks_in_clip,
                                    source.is_from_folder));
  MoveInto(StagedPathOf(path), path);
}

fs::path StagedPathOf(const fs::path& path) {
  return path.parent_path() / (std::string(kStagedFileNamePrefix) + path.stem().string());
}

void WriteStagedFile(const fs::path& path, std::string_view bytes) {
  std::FILE* file = std::fopen(StagedPathOf(path).c_str(), "wbe");
  if (file == nullptr) FailWithErrno(path.string());
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (std::fclose(file) != 0 || !written) FailWithErrno(path.string());
  CopyPermissions(path, StagedPathOf(path));
}

void RemoveStagedFiles(const fs::path& folder) {
  std::error_code ignored;
  for (fs::directory_iterator file(folder, ignored), end; file != end; file.increment(ignored)) {
    if (file->path().filename().native().starts_with(kStagedFileNamePrefix))
      unlink(file->path().c_str());
  }
}

void MoveInto(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) FailWithErrno(to.string());
}

}  // namespace tiepoint
