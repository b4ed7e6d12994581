#include "video/ffmpeg_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/fail.h"

namespace tiepoint {
namespace {

constexpr int kInputDescriptor = 4;
constexpr int kPollMilliseconds = 10;
constexpr int kOutputPipeBytes = 1 << 20;  // The most that Linux allows by default.

// Above the numbers that the child is given, so that setting up one cannot close another.
FileDescriptor CopyForChild(const FileDescriptor& file) {
  FileDescriptor copy(fcntl(file.number(), F_DUPFD_CLOEXEC, kInputDescriptor + 1));
  if (!copy.is_open()) FailWithErrno("cannot start ffmpeg");
  return copy;
}

// Returns the child's end.
FileDescriptor OpenPipe(FileDescriptor& read_end) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) FailWithErrno("cannot start ffmpeg");
  read_end = FileDescriptor(ends[0]);
  return CopyForChild(FileDescriptor(ends[1]));
}

// `files` become the child's descriptors from 1 on. Returns an error number, or 0.
int Spawn(std::vector<std::string> arguments, std::span<const FileDescriptor> files, pid_t& id) {
  std::string program = "ffmpeg";
  std::vector<char*> words{program.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (int number = STDOUT_FILENO; const FileDescriptor& file : files) {
    posix_spawn_file_actions_adddup2(&actions, file.number(), number++);
  }

  // In a process group of its own, it does not get the terminal's Ctrl-C before we do.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  const int error = posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Closes the pipe at its end.
std::size_t ReadSome(FileDescriptor& pipe, std::span<std::byte> bytes) {
  const ssize_t count = read(pipe.number(), bytes.data(), bytes.size());
  if (count < 0) FailWithErrno("cannot read from ffmpeg");
  if (count == 0) pipe = FileDescriptor();
  return count;
}

}  // namespace

FfmpegProcess::FfmpegProcess(const Clip& clip, std::vector<std::string> arguments,
                             LineHandler on_log, LineHandler on_note, std::stop_token stop)
    : stop_(std::move(stop)), log_{std::move(on_log)}, notes_{std::move(on_note)} {
  const std::array files{OpenPipe(output_), OpenPipe(log_.end), OpenPipe(notes_.end),
                         CopyForChild(clip.file())};
  fcntl(output_.number(), F_SETPIPE_SZ, kOutputPipeBytes);  // Only for speed, so it may fail.
  const int error = Spawn(std::move(arguments), files, id_);
  if (error == ENOENT) {
    Fail("{}: reading a video needs the program ffmpeg, which is not on PATH; install it",
         clip.name());
  }
  if (error != 0) FailWithErrno(clip.name() + ": cannot start ffmpeg", error);
}

FfmpegProcess::~FfmpegProcess() {
  if (id_ == 0) return;
  kill(-id_, SIGKILL);  // The group, because "ffmpeg" may be a script that starts it.
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool FfmpegProcess::Read(std::span<std::byte> bytes) {
  while (!bytes.empty() && output_.is_open()) {
    if (Poll()) bytes = bytes.subspan(ReadSome(output_, bytes));
  }
  return bytes.empty();
}

int FfmpegProcess::Wait() {
  int status = 0;
  while (log_.end.is_open() || waitpid(id_, &status, WNOHANG) == 0) Poll();
  id_ = 0;
  // A batch system signals every process of a job, so the stop may be why it ended.
  if (stop_.stop_requested()) throw Interrupted();
  return status;
}

bool FfmpegProcess::Poll() {
  if (stop_.stop_requested()) throw Interrupted();
  // The output is looked at first, so that no line written before it is missed.
  std::array<pollfd, 3> pipes{{{output_.number(), POLLIN, 0},
                               {log_.end.number(), POLLIN, 0},
                               {notes_.end.number(), POLLIN, 0}}};
  if (poll(pipes.data(), pipes.size(), kPollMilliseconds) < 0 && errno != EINTR) {
    FailWithErrno("cannot wait for ffmpeg");
  }
  if (pipes[1].revents != 0) log_.ReadLines();
  if (pipes[2].revents != 0) notes_.ReadLines();
  return pipes[0].revents != 0;
}

void FfmpegProcess::TextPipe::ReadLines() {
  std::array<char, 1 << 16> chunk;  // All that a pipe holds.
  unfinished.append(chunk.data(), ReadSome(end, std::as_writable_bytes(std::span(chunk))));
  if (!end.is_open() && !unfinished.empty()) unfinished += '\n';
  std::size_t begin = 0;
  for (std::size_t stop = 0; (stop = unfinished.find('\n', begin)) != std::string::npos;) {
    handler(std::string_view(unfinished).substr(begin, stop - begin));
    begin = stop + 1;
  }
  unfinished.erase(0, begin);
}

}  // namespace tiepoint
