#include "video/ffmpeg_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/fail.h"

namespace tiepoint {
namespace {

// The descriptor on which ffmpeg inherits the clip. FfmpegProcess::kInputPath names it.
constexpr int kFfmpegInputFileDescriptor = 4;
// ffmpeg catches the usual signals, and then exits with this code.
constexpr int kFfmpegExitCodeAfterSignal = 255;
// The longest wait between two checks for a stop request.
constexpr int kFfmpegPollTimeoutMs = 10;

// Returns a duplicate of `file` whose number is above all those that the child gets, so that
// setting up one of the child's descriptors cannot close the source of another.
FileDescriptor DuplicateForChildProcess(const FileDescriptor& file) {
  FileDescriptor copy(fcntl(file.number(), F_DUPFD_CLOEXEC, kFfmpegInputFileDescriptor + 1));
  if (!copy.is_open()) FailWithErrno("cannot start ffmpeg");
  return copy;
}

// Opens a pipe, stores its read end in `read_end`, and returns its write end for the child.
FileDescriptor OpenPipe(FileDescriptor& read_end) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) FailWithErrno("cannot start ffmpeg");
  read_end = FileDescriptor(ends[0]);
  return DuplicateForChildProcess(FileDescriptor(ends[1]));
}

// Does the same with a pair of sockets, which carry frames for less CPU time than a pipe does:
// Linux allocates a pipe's memory a page at a time.
FileDescriptor OpenSocketPair(FileDescriptor& read_end) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    FailWithErrno("cannot start ffmpeg");
  read_end = FileDescriptor(ends[0]);
  return DuplicateForChildProcess(FileDescriptor(ends[1]));
}

// Returns the program that TIEPOINT_FFMPEG names, or else the name to look for on PATH.
std::string FfmpegProgram() {
  const char* named = std::getenv("TIEPOINT_FFMPEG");
  return named != nullptr && *named != '\0' ? named : "ffmpeg";
}

// Starts ffmpeg with `files` as its descriptors 1, 2 and so on. Returns 0, or an errno value.
int SpawnFfmpeg(std::vector<std::string> arguments, std::span<const FileDescriptor> files,
                pid_t& process_id) {
  std::string program = FfmpegProgram();
  std::vector<char*> argv{program.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (int number = STDOUT_FILENO; const FileDescriptor& file : files) {
    posix_spawn_file_actions_adddup2(&actions, file.number(), number++);
  }

  // ffmpeg gets a process group of its own, so that the terminal's Ctrl-C reaches only us.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  const int error = posix_spawnp(&process_id, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Reads up to `bytes.size()` bytes and returns their number. At the end of the data it closes
// `pipe`.
std::size_t ReadAvailableBytes(FileDescriptor& pipe, std::span<std::byte> bytes) {
  const ssize_t count = read(pipe.number(), bytes.data(), bytes.size());
  if (count < 0) FailWithErrno("cannot read from ffmpeg");
  if (count == 0) pipe = FileDescriptor();
  return count;
}

}  // namespace

std::vector<std::string> FfmpegProcess::InputArguments() {
  return {"-nostdin",
          "-nostats",
          "-protocol_whitelist",
          "file",
          "-max_pixels",
          std::to_string(kMaxFramePixels),
          "-i",
          std::string(kInputPath)};
}

FfmpegProcess::FfmpegProcess(const Clip& clip, std::vector<std::string> arguments,
                             LineHandler on_log, LineHandler on_timestamp, std::stop_token stop)
    : clip_name_(clip.name()),
      stop_(std::move(stop)),
      log_pipe_{std::move(on_log)},
      timestamp_pipe_{std::move(on_timestamp)} {
  const std::array files{OpenSocketPair(stdout_socket_), OpenPipe(log_pipe_.read_end),
                         OpenPipe(timestamp_pipe_.read_end), DuplicateForChildProcess(clip.file())};
  const int error = SpawnFfmpeg(std::move(arguments), files, process_id_);
  if (error == ENOENT) {
    Fail<UnreadableClip>(
        "{}: reading a video needs the program {}, which was not found; install ffmpeg (with pip, "
        "the extra tiepoint[video]), or give its path in TIEPOINT_FFMPEG",
        clip.name(), FfmpegProgram());
  }
  if (error != 0) FailWithErrno(clip.name() + ": cannot start " + FfmpegProgram(), error);
}

FfmpegProcess::~FfmpegProcess() {
  if (process_id_ == 0) return;
  // The whole process group is killed, because "ffmpeg" may be a script that starts the real one.
  kill(-process_id_, SIGKILL);
  while (waitpid(process_id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool FfmpegProcess::Read(std::span<std::byte> bytes) {
  while (!bytes.empty() && stdout_socket_.is_open()) {
    if (PollUntilOutputReadable()) bytes = bytes.subspan(ReadAvailableBytes(stdout_socket_, bytes));
  }
  return bytes.empty();
}

int FfmpegProcess::Wait() {
  int status = 0;
  while (log_pipe_.read_end.is_open() || waitpid(process_id_, &status, WNOHANG) == 0)
    PollUntilOutputReadable();
  process_id_ = 0;
  // A batch system signals every process of a job, so ffmpeg may have ended for the same reason
  // that a stop was requested.
  if (stop_.stop_requested()) throw Interrupted();
  if (WIFSIGNALED(status)) Fail("{}: ffmpeg was ended by signal {}", clip_name_, WTERMSIG(status));
  if (WEXITSTATUS(status) == kFfmpegExitCodeAfterSignal)
    Fail("{}: ffmpeg was ended by a signal", clip_name_);
  return WEXITSTATUS(status);
}

bool FfmpegProcess::PollUntilOutputReadable() {
  if (stop_.stop_requested()) throw Interrupted();
  // poll() examines the pipes in order. With the standard output first, any text that ffmpeg wrote
  // before the output that is found ready is found too.
  std::array<pollfd, 3> pipes{{{stdout_socket_.number(), POLLIN, 0},
                               {log_pipe_.read_end.number(), POLLIN, 0},
                               {timestamp_pipe_.read_end.number(), POLLIN, 0}}};
  if (poll(pipes.data(), pipes.size(), kFfmpegPollTimeoutMs) < 0 && errno != EINTR) {
    FailWithErrno("cannot wait for ffmpeg");
  }
  if (pipes[1].revents != 0) log_pipe_.ReadLines();
  if (pipes[2].revents != 0) timestamp_pipe_.ReadLines();
  return pipes[0].revents != 0;
}

void FfmpegProcess::TextPipe::ReadLines() {
  // The buffer is as large as a pipe of the default size, so one read empties the pipe.
  std::array<char, 1 << 16> chunk;
  partial_line.append(chunk.data(),
                      ReadAvailableBytes(read_end, std::as_writable_bytes(std::span(chunk))));
  if (!read_end.is_open() && !partial_line.empty()) partial_line += '\n';
  std::size_t begin = 0;
  std::size_t newline = partial_line.find('\n');
  while (newline != std::string::npos) {
    handler(std::string_view(partial_line).substr(begin, newline - begin));
    begin = newline + 1;
    newline = partial_line.find('\n', begin);
  }
  partial_line.erase(0, begin);
}

}  // namespace tiepoint
