#pragma once

#include <sys/types.h>

#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_descriptor.h"
#include "video/clip.h"

namespace tiepoint {

// The ffmpeg program at work on a clip. It is killed with this object, and if this process is
// killed instead, it ends at its next write. Calls that wait throw Interrupted on a stop request.
class FfmpegProcess {
 public:
  // What the arguments call the clip. ffmpeg never sees its name, so cannot take that for an
  // option, a protocol, a pattern or a format.
  static constexpr std::string_view kInput = "/dev/fd/4";
  // A second output, for lines of text.
  static constexpr int kNotesDescriptor = 3;

  using LineHandler = std::function<void(std::string_view)>;

  FfmpegProcess(const Clip& clip, std::vector<std::string> arguments, LineHandler on_log,
                LineHandler on_note, std::stop_token stop);
  ~FfmpegProcess();
  FfmpegProcess(const FfmpegProcess&) = delete;
  FfmpegProcess& operator=(const FfmpegProcess&) = delete;

  // Fills `bytes` from the standard output, or returns false at its end. By then the handlers have
  // had every line that was written before those bytes.
  bool Read(std::span<std::byte> bytes);

  // Call it once Read() has returned false. Returns the status as waitpid() gives it.
  int Wait();

 private:
  struct TextPipe {
    void ReadLines();

    LineHandler handler;
    FileDescriptor end{};
    std::string unfinished{};
  };

  // Waits briefly for any pipe, and returns whether the standard output can be read.
  bool Poll();

  std::stop_token stop_;
  FileDescriptor output_;
  TextPipe log_;
  TextPipe notes_;
  pid_t id_ = 0;  // 0 once it has been waited for.
};

}  // namespace tiepoint
