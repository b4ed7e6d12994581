#include "video/frames_folder.h"

#include "base/fail.h"
#include "base/frames_source.h"
#include "image/photo_folder.h"

namespace tiepoint {

namespace fs = std::filesystem;

namespace {

// Tells whether a link has the form that LinkPhotos() gives it. Any other is the user's.
bool IsLinkAsWritten(const fs::path& link) {
  const fs::path target = fs::read_symlink(link);
  return target.is_relative() && target.filename() == link.filename();
}

}  // namespace

std::optional<std::string> FramesFolderContents::RecordedFolderOf(Hash content_id,
                                                                  int track) const {
  for (const auto& [folder, source] : track_folders) {
    if (source && source->content_id == content_id && source->track == track) return folder;
  }
  return std::nullopt;
}

FramesFolderContents ListFramesFolder(const fs::path& root) try {
  FramesFolderContents contents;
  std::error_code reported_on_writing;
  if (!fs::is_directory(root, reported_on_writing)) return contents;
  contents.source_folder = SourceFolderOfFrames(root);
  const auto add_folder = [&](const fs::path& folder, const std::string& name) {
    if (!ListFrameFiles(folder).empty())
      contents.track_folders[name] = ReadTrackRecord(folder).value_or(TrackRecord()).source;
  };
  add_folder(root, "");
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(root, fs::directory_options::skip_permission_denied)) {
    const std::string name = entry.path().lexically_relative(root);
    if (entry.is_symlink()) {
      // Without the record of a source folder, links are the user's.
      if (!contents.source_folder.empty() && IsLinkAsWritten(entry)) contents.links.insert(name);
    } else if (entry.is_directory()) {
      add_folder(entry.path(), name);
    }
  }
  return contents;
} catch (const fs::filesystem_error& error) {
  FailWithErrno(root.string(), error.code().value());
}

void RequireOnlyFramesAndLinks(const fs::path& root, const FramesFolderContents& contents) {
  std::error_code reported_on_writing;
  if (!fs::exists(root, reported_on_writing)) return;
  const PhotoFolderScan scan = ScanPhotoFolder(root);
  for (const SkippedFile& file : scan.unreadable) {
    if (!contents.links.contains(file.name))
      Fail("{}: {}", (root / file.name).string(), file.cause);
  }
  for (const PhotoFile& photo : scan.photos) {
    const fs::path path = root / photo.name;
    if (contents.links.contains(photo.name) ||
        (FrameNumberOf(path.filename().native()) && HasMarkOfFrame(path))) {
      continue;
    }
    Fail("{}: it holds {}, which is not a frame that Tiepoint wrote; name another with --frames",
         root.string(), photo.name);
  }
}

// The record and the links are relative, so that a project can move as a whole.
void RecordSourceFolder(const fs::path& root, const fs::path& source_folder) try {
  fs::create_directories(root);
  if (SourceFolderOfFrames(root) == fs::canonical(source_folder)) return;
  const fs::path record = root / kFramesSourceRecordName;
  WriteStagedFile(record, fs::relative(source_folder, root).native());
  MoveInto(StagedPathOf(record), record);
} catch (const fs::filesystem_error& error) {
  FailWithErrno(root.string(), error.code().value());
}

void LinkPhotos(const fs::path& root, const fs::path& source_folder,
                const std::set<std::string>& photos,
                const std::set<std::string>& earlier_links) try {
  const fs::path from = fs::canonical(root);
  const fs::path to = fs::canonical(source_folder);
  const auto target_of = [&](const std::string& name) {
    return (to / name).lexically_relative((from / name).parent_path());
  };
  // A link that was left under a photo's earlier name would hide the photo from a scan.
  for (const std::string& name : earlier_links) {
    std::error_code missing_or_unreadable;
    if (fs::status(from / name, missing_or_unreadable).type() == fs::file_type::not_found ||
        fs::read_symlink(from / name) != target_of(name)) {
      fs::remove(from / name);
    }
  }
  for (const std::string& name : photos) {
    const fs::path link = from / name;
    std::error_code no_link;
    if (fs::read_symlink(link, no_link) == target_of(name)) continue;
    fs::create_directories(link.parent_path());
    fs::create_symlink(target_of(name), link);
  }
} catch (const fs::filesystem_error& error) {
  Fail("{}: cannot link the photos there: {}; name other --frames, or give --no-clips",
       (error.path2().empty() ? error.path1() : error.path2()).string(), error.code().message());
}

}  // namespace tiepoint
