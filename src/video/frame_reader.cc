#include "video/frame_reader.h"

#include <vector>

#include "base/fail.h"
#include "base/text.h"
#include "video/tone_mapping.h"

namespace tiepoint {
namespace {

// The number of ffmpeg's decoding threads. It is fixed, because how a decoder conceals damage
// depends on it.
constexpr int kFfmpegDecoderThreads = 8;
constexpr std::size_t kMaxYuv4MpegHeaderBytes = 1024;
constexpr int kMaxClipHours = 240;
// This is several times what the chooser, the zoom finder and the encoders ever hold together.
constexpr std::size_t kMaxFramesInMemory = 128;

// Returns the filters that give a track's frames their final form, in 8-bit 4:2:0 samples, and
// print their timestamps.
std::string FfmpegFilterGraph(const Clip& clip, const ClipStreams& streams, const VideoTrack& track,
                              const std::stop_token& stop) {
  std::string filters;
  if (track.is_interlaced) filters += "yadif,";
  if (track.is_hdr) filters += ToneMappingFilters(clip, streams, track, stop) + ",";
  // YUV4MPEG has no timestamps, so the metadata filter prints them to a pipe of their own. It
  // prints only frames that have metadata, so each frame is first given some.
  const std::string times = fmt::format(
      "settb=AVTB,metadata=add:key=tiepoint:value=1,"
      "metadata=print:key=tiepoint:direct=1:file='pipe\\:{}'",
      FfmpegProcess::kTimestampFileDescriptor);
  // The muxer logs errors for uneven timestamps, so `setpts` gives it one frame a second.
  return filters + "scale=round(iw*sar):ih,format=yuv420p|yuvj420p," + times + ",setpts=N/TB";
}

std::vector<std::string> FfmpegArguments(const Clip& clip, const ClipStreams& streams,
                                         const VideoTrack& track, const std::stop_token& stop) {
  const std::vector<std::vector<std::string>> options{
      {"-hide_banner", "-loglevel", "repeat+level+info"},
      {"-threads", std::to_string(kFfmpegDecoderThreads)},
      // The dither from 10 bits to 8 starts anew in each thread's slice, so the pixels depend on
      // the number of threads. Only tone mapping is slow enough to need several.
      {"-filter_threads", std::to_string(track.is_hdr ? kFfmpegDecoderThreads : 1)},
      // Truncated frames are dropped, because they would show parts of the frame before.
      {"-fflags", "+discardcorrupt"},
      FfmpegProcess::InputArguments(),
      // The capital V selects a video stream that is not cover art.
      {"-map", fmt::format("0:V:{}", track.index)},
      {"-vf", FfmpegFilterGraph(clip, streams, track, stop)},
      {streams.FrameSyncOption(), "passthrough"},
      {"-enc_time_base", "1:1"},
      {"-f", "yuv4mpegpipe", "pipe:1"}};
  std::vector<std::string> arguments;
  for (const auto& words : options) arguments.insert(arguments.end(), words.begin(), words.end());
  return arguments;
}

[[noreturn]] void FailAsTooLarge(const Clip& clip) {
  Fail<UnreadableClip>("{}: its frames are over the limit of {} megapixels", clip.name(),
                       kMaxFramePixels / 1'000'000);
}

}  // namespace

VideoFrameReader::VideoFrameReader(const Clip& clip, const ClipStreams& streams,
                                   const VideoTrack& track, const std::stop_token& stop)
    : clip_(clip),
      is_tone_mapped_(track.is_hdr),
      frame_pool_(std::make_shared<ObjectPool<VideoFrame>>(kMaxFramesInMemory)),
      process_(
          clip, FfmpegArguments(clip, streams, track, stop),
          [this](std::string_view line) { log_.AddLine(line); },
          [this](std::string_view line) { QueueTimestamp(line); }, stop) {
  const bool has_header = ReadYuv4MpegStreamHeader();
  while (read_ahead_.size() < 2) {
    read_ahead_.push_back(has_header ? ReadFrame() : nullptr);
    if (read_ahead_.back()) continue;
    ffmpeg_exit_code_ = process_.Wait();
    FailForLackOfFrames();
  }
  if (duration_seconds() > kMaxClipHours * 3600) {
    Fail<UnreadableClip>("{}: it lasts {:.0f} hours, which is over the limit of {}", clip.name(),
                         duration_seconds() / 3600, kMaxClipHours);
  }
}

SharedFrame VideoFrameReader::Next() {
  if (read_ahead_.empty()) read_ahead_.push_back(ReadFrame());
  SharedFrame frame = std::move(read_ahead_.front());
  read_ahead_.pop_front();
  if (!frame && !ffmpeg_exit_code_) ffmpeg_exit_code_ = process_.Wait();
  return frame;
}

std::string VideoFrameReader::DamageReport() const {
  const std::string errors = FfmpegFailureText();
  if (!errors.empty()) return "ffmpeg: " + errors;
  return clip_.is_cut_mid_packet() ? "its last packet is incomplete" : "";
}

std::string VideoFrameReader::FfmpegFailureText() const {
  if (ffmpeg_exit_code_.value_or(0) == 0) return log_.ErrorSummary();
  const std::string reason = log_.FailureReason();
  return reason.empty() ? fmt::format("exit code {}", ffmpeg_exit_code_.value_or(0)) : reason;
}

void VideoFrameReader::QueueTimestamp(std::string_view line) {
  const std::vector<TextWord> words = SplitWords(line, " :");
  if (words.size() < 4 || words[2].text != "pts") return;
  pending_timestamps_us_.push_back(ParseNumber<std::int64_t>(words[3].text).value_or(0));
}

std::optional<std::string> VideoFrameReader::ReadYuv4MpegHeaderLine() {
  std::string line;
  for (std::byte byte{}; process_.Read({&byte, 1}); line += static_cast<char>(byte)) {
    if (byte == std::byte{'\n'} || line.size() == kMaxYuv4MpegHeaderBytes) return line;
  }
  return std::nullopt;
}

bool VideoFrameReader::ReadYuv4MpegStreamHeader() {
  const std::optional<std::string> header = ReadYuv4MpegHeaderLine();
  if (!header) return false;
  for (const TextWord& word : SplitWords(*header, " ")) {
    if (word.text.starts_with('W')) width_ = ParseNumber<int>(word.text.substr(1)).value_or(0);
    if (word.text.starts_with('H')) height_ = ParseNumber<int>(word.text.substr(1)).value_or(0);
    if (word.text == "XCOLORRANGE=FULL") full_range_ = true;
  }
  if (width_ <= 0 || height_ <= 0) Fail("{}: ffmpeg's output is not YUV4MPEG", clip_.name());
  if (std::int64_t{width_} * height_ > kMaxFramePixels) FailAsTooLarge(clip_);
  return true;
}

std::shared_ptr<VideoFrame> VideoFrameReader::BorrowFrame() {
  // A frame may outlive the reader, so it keeps the pool alive.
  struct Loan {
    std::shared_ptr<ObjectPool<VideoFrame>> pool;
    ObjectPool<VideoFrame>::Lease frame;
  };
  const auto make = [&] {
    auto frame = std::make_unique<VideoFrame>();
    frame->luma = GreyImage(width_, height_);
    frame->blue_chroma = GreyImage((width_ + 1) / 2, (height_ + 1) / 2);
    frame->red_chroma = GreyImage((width_ + 1) / 2, (height_ + 1) / 2);
    return frame;
  };
  const auto loan = std::make_shared<Loan>(Loan{frame_pool_, frame_pool_->Borrow(make)});
  return {loan, &*loan->frame};
}

SharedFrame VideoFrameReader::ReadFrame() {
  const std::optional<std::string> header = ReadYuv4MpegHeaderLine();
  if (!header) return nullptr;
  const std::shared_ptr<VideoFrame> frame = BorrowFrame();
  for (GreyImage* plane : {&frame->luma, &frame->blue_chroma, &frame->red_chroma}) {
    if (!process_.Read(std::as_writable_bytes(std::span(plane->Row(0), plane->size())))) {
      return nullptr;
    }
  }
  if (!header->starts_with("FRAME") || pending_timestamps_us_.empty()) {
    Fail("{}: ffmpeg's output is out of step at frame {}", clip_.name(), frames_read_);
  }
  if (frames_read_ == 0) first_timestamp_us_ = pending_timestamps_us_.front();
  frame->number = frames_read_++;
  frame->seconds =
      (static_cast<double>(pending_timestamps_us_.front()) - first_timestamp_us_) / 1e6;
  pending_timestamps_us_.pop_front();
  frame->matrix = is_tone_mapped_ ? kBt709 : log_.colour_matrix();
  frame->full_range = full_range_;
  return frame;
}

void VideoFrameReader::FailForLackOfFrames() const {
  if (log_.found_no_video()) clip_.FailAsNoVideo("it has no video stream, as with audio only");
  const std::string errors = FfmpegFailureText();
  if (errors.empty()) {
    clip_.FailAsNoVideo(frames_read_ == 0 ? "it has no frames" : "it is a single photo or frame");
  }
  if (log_.found_oversized_frame()) FailAsTooLarge(clip_);
  if (!log_.missing_filter().empty()) {
    Fail<UnreadableClip>(
        "{}: {} needs ffmpeg's filter {}, which this ffmpeg was built without; install one that "
        "has it, as Debian's and Ubuntu's do",
        clip_.name(), is_tone_mapped_ ? "HDR video" : "it", log_.missing_filter());
  }
  if (errors.find("Unrecognized option") != std::string::npos)
    Fail<UnreadableClip>("{}: video needs ffmpeg 4.4 or later (ffmpeg: {})", clip_.name(), errors);
  if (log_.ErrorSummary().empty())
    Fail<UnreadableClip>("{}: ffmpeg failed: {}", clip_.name(), errors);
  if (clip_.has_video_signature() || log_.duration_seconds() > 0) {
    Fail<UnreadableClip>(
        "{}: the clip is damaged, cut off or of a kind that ffmpeg cannot read (ffmpeg: {})",
        clip_.name(), errors);
  }
  clip_.FailAsNoVideo(fmt::format("it is not a video (ffmpeg: {})", errors));
}

}  // namespace tiepoint
