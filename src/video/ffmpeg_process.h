#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_descriptor.h"
#include "video/clip.h"

namespace tiepoint {

// The limit on a frame's size. It admits 16K video, which has 133 million pixels.
constexpr std::int64_t kMaxFramePixels = 150'000'000;

// A running ffmpeg program that reads a clip. The destructor kills it; if our own process is killed
// instead, ffmpeg ends at its next write. Calls that wait throw Interrupted on a stop request. It
// installs no signal handler, so it is safe inside a user's program.
class FfmpegProcess {
 public:
  // The path by which ffmpeg's arguments must name the clip. ffmpeg never sees the real name, so it
  // cannot take that for an option, a protocol, a pattern or a format.
  static constexpr std::string_view kInputPath = "/dev/fd/4";
  // The file descriptor to which ffmpeg writes the frames' timestamps, as lines of text.
  static constexpr int kTimestampFileDescriptor = 3;

  // Returns the arguments that give ffmpeg the clip, and let it open nothing but files.
  static std::vector<std::string> InputArguments();

  // Receives one line of ffmpeg's text output, without its newline.
  using LineHandler = std::function<void(std::string_view)>;

  // Starts the ffmpeg on PATH, or throws. Read() and Wait() pass the lines of its standard error to
  // `on_log`, and those of kTimestampFileDescriptor to `on_timestamp`.
  FfmpegProcess(const Clip& clip, std::vector<std::string> arguments, LineHandler on_log,
                LineHandler on_timestamp, std::stop_token stop);
  ~FfmpegProcess();
  FfmpegProcess(const FfmpegProcess&) = delete;
  FfmpegProcess& operator=(const FfmpegProcess&) = delete;

  // Fills `bytes` from ffmpeg's standard output, and returns false if that ends first. On return,
  // the handlers have received every line that ffmpeg wrote before those bytes.
  bool Read(std::span<std::byte> bytes);

  // Waits for ffmpeg to exit, and returns its exit code. Call it only after Read() has returned
  // false. Throws if a signal ended it, because its output so far must not be taken for the whole.
  int Wait();

 private:
  // A pipe from ffmpeg whose text is passed to a handler line by line.
  struct TextPipe {
    // Reads what the pipe holds, and passes each complete line to the handler.
    void ReadLines();

    LineHandler handler;
    FileDescriptor read_end{};
    std::string partial_line{};
  };

  // Waits briefly for data on any pipe, and handles the lines of text that have arrived. Returns
  // whether the standard output can be read without blocking.
  bool PollUntilOutputReadable();

  std::string clip_name_;
  std::stop_token stop_;
  FileDescriptor stdout_socket_;
  TextPipe log_pipe_;
  TextPipe timestamp_pipe_;
  // The id of ffmpeg's process and of its process group, or 0 once it has been waited for.
  pid_t process_id_ = 0;
};

}  // namespace tiepoint
