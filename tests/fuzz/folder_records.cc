// Fuzzes the readers of the small records that lie in folders: an export's manifest, the two of a
// frames folder, and the kernel's files of control groups. Each is given the same input.

#include "base/allowance.h"
#include "base/frames_source.h"
#include "base/manifest.h"
#include "entry.h"
#include "scratch.h"
#include "video/frame_files.h"

namespace tiepoint {
namespace {

// A later export removes the files that this returns, so none may lie outside the folder.
void ParseAsManifest(std::string_view bytes) {
  WriteScratch("out/a", "a file of the export");
  const auto manifest = WriteScratch("out" / std::filesystem::path(kOutputManifestFileName), bytes);
  for (const std::filesystem::path& name : UnchangedFilesInManifest(manifest.parent_path()))
    Expect(name.is_relative() && !name.lexically_normal().native().starts_with("../"));
}

void ParseAsRecordsOfFrames(std::string_view bytes) {
  WriteScratch(".tiepoint-frames", bytes);
  ReadTrackRecord(Scratch());
  WriteScratch(kFramesSourceRecordName, bytes);
  SourceFolderOfFrames(Scratch());
}

// The process's memberships come before a '|', and the text of its limits after it.
void ParseAsControlGroups(std::string_view bytes) {
  WriteScratch("proc/self/cgroup", TakeUntil(bytes, '|'));
  WriteScratch("sys/fs/cgroup/cpu.max", bytes);
  WriteScratch("sys/fs/cgroup/memory.max", bytes);
  Expect(ReadCgroupLimits(Scratch()).memory_bytes.value_or(1) > 0);
}

}  // namespace

void Feed(std::string_view bytes) {
  ParseAsRecordsOfFrames(bytes);
  ParseAsControlGroups(bytes);
  ParseAsManifest(bytes);
}

}  // namespace tiepoint
