#include "video/video.h"

#include <algorithm>
#include <cmath>

#include "base/bounded_queue.h"
#include "base/fail.h"
#include "base/workers.h"
#include "video/clip.h"
#include "video/frame_choice.h"
#include "video/frame_folder.h"
#include "video/frame_reader.h"

namespace tiepoint {
namespace {

// These keep up with ffmpeg, and each holds a frame.
constexpr int kMaxEncoders = 8;
constexpr int kMaxHours = 240;

// Counts seconds, because a clip need not say how many frames it has.
class ClipProgress {
 public:
  ClipProgress(Progress& progress, double seconds)
      : progress_(progress), total_(static_cast<std::size_t>(std::ceil(seconds))) {
    progress_.Begin("frames", total_, "seconds");
  }

  void Reach(double seconds) {
    for (; done_ < total_ && done_ + 1 <= seconds; ++done_) progress_.Step();
  }
  void Finish() { Reach(total_); }

 private:
  Progress& progress_;
  std::size_t total_;
  std::size_t done_ = 0;
};

FrameRecord ChooseAndWrite(const Clip& clip, FrameFolder& folder, const VideoOptions& options,
                           int threads, Progress& progress, const std::stop_token& stop) {
  // A file that is no video must fail before the folder is touched.
  FrameReader reader(clip, stop);
  if (reader.stated_seconds() > kMaxHours * 3600) {
    Fail("{}: it lasts {:.0f} hours, which is over the limit of {}", clip.name(),
         reader.stated_seconds() / 3600, kMaxHours);
  }
  folder.BeginWriting();
  ClipProgress clip_progress(progress, reader.stated_seconds());

  BoundedQueue<std::function<void()>> encodings(1);
  Workers encoders(
      std::clamp(threads, 1, kMaxEncoders),
      [&] {
        while (const auto encoding = encodings.Pop()) (*encoding)();
      },
      [&] { encodings.Abort(); });
  const auto enqueue = [&](std::function<void()> encoding) {
    if (!encodings.Push(std::move(encoding))) encoders.Join();  // Throws what closed the queue.
  };
  const FrameSink encode = [&](const SharedFrame& frame) {
    enqueue([&folder, frame] { folder.Write(*frame); });
  };
  const std::unique_ptr<FrameChooser> chooser =
      options.frame_rate > 0 ? ChooseByRate(options.frame_rate, encode) : ChooseByMotion(encode);
  while (const SharedFrame frame = reader.Next()) {
    clip_progress.Reach(frame->seconds);
    if (folder.MustCompare(frame->number)) enqueue([&folder, frame] { folder.Compare(*frame); });
    chooser->Add(frame);
  }
  chooser->Finish();
  encodings.Close();
  encoders.Join();
  clip_progress.Finish();
  return folder.FinishWriting(reader.frames_read(), reader.Damage(), reader.ended_well());
}

}  // namespace

void VideoOptions::Validate() const {
  Require(frame_rate >= 0 && std::isfinite(frame_rate), "frame-rate", frame_rate,
          "a number of frames a second, or 0 to choose by motion");
}

VideoFrames WriteFrames(const std::filesystem::path& clip, const std::filesystem::path& folder,
                        const VideoOptions& options, FrameRights rights, int threads,
                        Progress& progress, const std::stop_token& stop) {
  options.Validate();
  const Clip opened(clip);
  FrameFolder frames(folder, HashOf(opened.fingerprint(), options.frame_rate), rights);
  const std::optional<FrameRecord> earlier = frames.RecordIfUpToDate();
  const FrameRecord record =
      earlier ? *earlier : ChooseAndWrite(opened, frames, options, threads, progress, stop);
  if (!record.damage.empty()) {
    progress.Warning(fmt::format(
        "{}: the clip is damaged or cut off, so frames may be missing or spoiled; {} could be read "
        "({})",
        clip.string(), record.in_clip, record.damage));
  }
  return {.in_clip = record.in_clip,
          .chosen = record.chosen,
          .reused = earlier.has_value(),
          .is_whole = record.damage.empty()};
}

}  // namespace tiepoint
