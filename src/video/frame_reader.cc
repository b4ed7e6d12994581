#include "video/frame_reader.h"

#include <sys/wait.h>

#include <vector>

#include "base/fail.h"
#include "base/text.h"

namespace tiepoint {
namespace {

// Fixed, because how a decoder conceals damage depends on it.
constexpr int kDecoderThreads = 8;
constexpr int kExitCodeAfterSignal = 255;
constexpr std::size_t kMaxHeaderBytes = 1024;
constexpr std::int64_t kMaxFramePixels = 150'000'000;  // 16K video has 133 million.

std::string Filters() {
  // YUV4MPEG has no times, so they come as notes. Only a frame that has metadata is printed.
  const std::string times = fmt::format(
      "settb=AVTB,metadata=add:key=tiepoint:value=1,"
      "metadata=print:key=tiepoint:direct=1:file='pipe\\:{}'",
      FfmpegProcess::kNotesDescriptor);
  // The muxer complains of uneven times, so it gets one frame a second.
  return "scale=round(iw*sar):ih,format=yuv420p|yuvj420p," + times + ",setpts=N/TB";
}

std::vector<std::string> Arguments() {
  const std::vector<std::vector<std::string>> options{
      {"-nostdin", "-hide_banner", "-nostats"},
      {"-loglevel", "repeat+level+info"},
      {"-threads", std::to_string(kDecoderThreads)},
      {"-filter_threads", "1"},  // The dither from 10 bits to 8 starts anew in each thread's slice.
      {"-protocol_whitelist", "file"},
      {"-fflags", "+discardcorrupt"},  // A frame that is cut short would show parts of the last.
      {"-max_pixels", std::to_string(kMaxFramePixels)},
      {"-i", std::string(FfmpegProcess::kInput)},
      {"-map", "0:V:0"},  // The capital leaves out cover art.
      {"-vf", Filters()},
      {"-fps_mode", "passthrough"},
      {"-enc_time_base", "1:1"},
      {"-f", "yuv4mpegpipe", "pipe:1"}};
  std::vector<std::string> arguments;
  for (const auto& words : options) arguments.insert(arguments.end(), words.begin(), words.end());
  return arguments;
}

[[noreturn]] void FailAsTooLarge(const Clip& clip) {
  Fail("{}: its frames are over the limit of {} megapixels", clip.name(),
       kMaxFramePixels / 1'000'000);
}

}  // namespace

FrameReader::FrameReader(const Clip& clip, const std::stop_token& stop)
    : clip_(clip),
      process_(
          clip, Arguments(), [this](std::string_view line) { log_.Add(line); },
          [this](std::string_view line) { NoteTime(line); }, stop) {
  const bool has_header = ReadHeader();
  while (read_ahead_.size() < 2) {
    read_ahead_.push_back(has_header ? ReadFrame() : nullptr);
    if (read_ahead_.back()) continue;
    AwaitExit();
    FailForLackOfFrames();
  }
}

SharedFrame FrameReader::Next() {
  if (read_ahead_.empty()) read_ahead_.push_back(ReadFrame());
  SharedFrame frame = std::move(read_ahead_.front());
  read_ahead_.pop_front();
  if (!frame && !exit_code_) AwaitExit();
  return frame;
}

std::string FrameReader::Damage() const {
  const std::string complaints = FailureText();
  if (!complaints.empty()) return "ffmpeg: " + complaints;
  return clip_.ends_within_packet() ? "its last packet is incomplete" : "";
}

std::string FrameReader::FailureText() const {
  if (exit_code_.value_or(0) == 0) return log_.Complaints();
  const std::string words = log_.LastWords();
  return words.empty() ? fmt::format("exit code {}", exit_code_.value_or(0)) : words;
}

// From "frame:3    pts:100000  pts_time:0.1". ffmpeg makes up the times that a clip lacks.
void FrameReader::NoteTime(std::string_view line) {
  const std::vector<Word> words = SplitWords(line, " :");
  if (words.size() < 4 || words[2].text != "pts") return;
  microseconds_.push_back(ParseNumber<std::int64_t>(words[3].text).value_or(0));
}

std::optional<std::string> FrameReader::ReadLine() {
  std::string line;
  for (std::byte byte{}; process_.Read({&byte, 1}); line += static_cast<char>(byte)) {
    if (byte == std::byte{'\n'} || line.size() == kMaxHeaderBytes) return line;
  }
  return std::nullopt;
}

// "YUV4MPEG2 W640 H480 F25:1 Ip A1:1 C420jpeg XCOLORRANGE=FULL"
bool FrameReader::ReadHeader() {
  const std::optional<std::string> header = ReadLine();
  if (!header) return false;
  for (const Word& word : SplitWords(*header, " ")) {
    if (word.text.starts_with('W')) width_ = ParseNumber<int>(word.text.substr(1)).value_or(0);
    if (word.text.starts_with('H')) height_ = ParseNumber<int>(word.text.substr(1)).value_or(0);
    if (word.text == "XCOLORRANGE=FULL") full_range_ = true;
  }
  if (width_ <= 0 || height_ <= 0) Fail("{}: ffmpeg's output is not YUV4MPEG", clip_.name());
  if (std::int64_t{width_} * height_ > kMaxFramePixels) FailAsTooLarge(clip_);
  return true;
}

SharedFrame FrameReader::ReadFrame() {
  const std::optional<std::string> header = ReadLine();
  if (!header) return nullptr;
  auto frame = std::make_shared<VideoFrame>();
  frame->luma = GreyImage(width_, height_);
  frame->blue_chroma = GreyImage((width_ + 1) / 2, (height_ + 1) / 2);
  frame->red_chroma = GreyImage((width_ + 1) / 2, (height_ + 1) / 2);
  for (GreyImage* plane : {&frame->luma, &frame->blue_chroma, &frame->red_chroma}) {
    if (!process_.Read(std::as_writable_bytes(std::span(plane->Row(0), plane->size())))) {
      return nullptr;
    }
  }
  if (!header->starts_with("FRAME") || microseconds_.empty()) {
    Fail("{}: ffmpeg's output is out of step at frame {}", clip_.name(), frames_read_);
  }
  if (frames_read_ == 0) first_microseconds_ = microseconds_.front();
  frame->number = frames_read_++;
  frame->seconds = (static_cast<double>(microseconds_.front()) - first_microseconds_) / 1e6;
  microseconds_.pop_front();
  frame->matrix = log_.matrix();
  frame->full_range = full_range_;
  return frame;
}

// A signal says nothing about the clip, so its frames so far must not pass for all that there are.
void FrameReader::AwaitExit() {
  const int status = process_.Wait();
  if (WIFSIGNALED(status)) {
    Fail("{}: ffmpeg was ended by signal {}", clip_.name(), WTERMSIG(status));
  }
  if (WEXITSTATUS(status) == kExitCodeAfterSignal) {
    Fail("{}: ffmpeg was ended by a signal", clip_.name());
  }
  exit_code_ = WEXITSTATUS(status);
}

void FrameReader::FailForLackOfFrames() const {
  if (log_.found_no_video()) clip_.FailAsNoVideo("it has no video stream, as with audio only");
  const std::string complaints = FailureText();
  if (complaints.empty()) {
    clip_.FailAsNoVideo(frames_read_ == 0 ? "it has no frames" : "it is a single photo or frame");
  }
  if (log_.found_too_many_pixels()) FailAsTooLarge(clip_);
  if (complaints.find("Unrecognized option") != std::string::npos)
    Fail("{}: video needs ffmpeg 5.1 or later (ffmpeg: {})", clip_.name(), complaints);
  if (log_.Complaints().empty()) Fail("{}: ffmpeg failed: {}", clip_.name(), complaints);
  if (clip_.starts_like_video() || log_.stated_seconds() > 0) {
    Fail("{}: the clip is damaged, cut off or of a kind that ffmpeg cannot read (ffmpeg: {})",
         clip_.name(), complaints);
  }
  clip_.FailAsNoVideo(fmt::format("it is not a video (ffmpeg: {})", complaints));
}

}  // namespace tiepoint
