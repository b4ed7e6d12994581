// Fuzzes the parsers of what ffmpeg writes: its list of streams, its log, the frames' timestamps
// and the YUV4MPEG stream. An input is the log, the timestamps and the standard output, with a '|'
// after each of the first two. A script takes ffmpeg's place, and only repeats them.

#include <cstdlib>

#include "entry.h"
#include "scratch.h"
#include "video/clip_streams.h"
#include "video/frame_reader.h"
#include "video/subtitles.h"

namespace tiepoint {
namespace {

// Makes the script the ffmpeg of this process, and returns a clip to give it.
Clip InstallScriptAsFfmpeg() {
  const std::filesystem::path script = WriteScratch(
      "ffmpeg", "#!/bin/sh\ncd \"${0%/*}\"\ncat log >&2\ncat times >&3\nexec cat output\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  setenv("TIEPOINT_FFMPEG", script.c_str(), /*replace=*/1);
  return Clip(WriteScratch("clip.mp4", "The script does not read this."));
}

}  // namespace

void Feed(std::string_view bytes) {
  static const Clip clip = OrAbort(InstallScriptAsFfmpeg);
  WriteScratch("log", TakeUntil(bytes, '|'));
  WriteScratch("times", TakeUntil(bytes, '|'));
  WriteScratch("output", bytes);
  const ClipStreams streams = ProbeClip(clip, {});
  if (streams.subtitles) ReadSubtitleStream(clip, *streams.subtitles, {});
  VideoFrameReader reader(clip, streams, streams.tracks.empty() ? VideoTrack() : streams.tracks[0],
                          {});
  while (reader.Next()) Expect(reader.width() > 0 && reader.height() > 0);
  reader.DamageReport();
}

}  // namespace tiepoint
