#include "video/video.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "base/bounded_queue.h"
#include "base/fail.h"
#include "base/workers.h"
#include "video/frame_choice.h"
#include "video/frame_reader.h"
#include "video/subtitles.h"
#include "video/track_folder.h"
#include "video/zoom_finder.h"

namespace tiepoint {
namespace {

// This many JPEG encoders keep up with ffmpeg. More would only hold more frames in memory.
constexpr int kMaxJpegEncoderThreads = 8;
// A clip whose motion gives fewer frames than this is read again with shorter strides.
constexpr std::size_t kMinFramesChosenByMotion = 8;
// Those are at least this share of the usual ones, below which frames would differ by shake alone.
constexpr double kMinStrideShare = 0.2;
// A whole stride would be 25 degrees of a sphere, and more parallax than features can bridge.
constexpr double kStrideShareOfSphere = 0.4;
// So many of a folder's first frames are compared with a clip, since one may have been edited.
constexpr int kFramesComparedToRecogniseClip = 3;

// Reports progress through a clip in seconds, because a clip need not declare its number of frames.
class ClipProgress {
 public:
  ClipProgress(Progress& progress, double seconds)
      : progress_(progress), total_seconds_(static_cast<std::size_t>(std::ceil(seconds))) {
    progress_.Begin("frames", total_seconds_, "seconds");
  }

  void AdvanceTo(double seconds) {
    for (; done_seconds_ < total_seconds_ && done_seconds_ + 1 <= seconds; ++done_seconds_)
      progress_.Step();
  }
  void Finish() { AdvanceTo(total_seconds_); }

 private:
  Progress& progress_;
  std::size_t total_seconds_;
  std::size_t done_seconds_ = 0;
};

FrameOfInterval FrameOfIntervalFor(const FrameExtractionContext& context) {
  return context.has_rig && context.options.frame_rate > 0 ? FrameOfInterval::kFirst
                                                           : FrameOfInterval::kSharpest;
}

// Returns a hash of all that decides a track's frames. Stored records depend on it.
Hash HashOfFrameInputs(const Clip& clip, const FrameExtractionContext& context) {
  Hash hash = HashOf(clip.fingerprint(), context.options.frame_rate);
  if (FrameOfIntervalFor(context) == FrameOfInterval::kFirst) hash = HashOf(hash, 1);
  const std::filesystem::path subtitles = SubtitleFileOf(clip.name());
  try {
    return subtitles.empty() ? hash : HashOf(hash, HashOfFile(subtitles, kMaxSubtitleBytes));
  } catch (const Error&) {
    // Reading the subtitles meets the same cause, and reports it.
    return HashOf(hash);
  }
}

// If ffmpeg lists no such track, reading a plain one finds the cause.
VideoTrack TrackOrPlainOne(const ClipStreams& streams, int index) {
  return index < std::ssize(streams.tracks) ? streams.tracks[index] : VideoTrack{.index = index};
}

// Decodes one track, and writes its chosen frames with their tags.
class TrackExtractor {
 public:
  // The reader comes first, so that a file that is no video fails before the folder is touched.
  TrackExtractor(const TrackToExtract& task, const FrameExtractionContext& context,
                 TrackFolder& folder)
      : task_(task),
        context_(context),
        folder_(folder),
        streams_(ProbeClip(task.clip, context.stop)),
        track_(TrackOrPlainOne(streams_, task.track)),
        reader_(OpenReader()),
        is_sphere_(track_.projection == TrackProjection::kEquirectangular &&
                   reader_->width() == 2 * reader_->height()) {}

  TrackRecord Run() {
    folder_.BeginWriting();
    if (track_.projection != TrackProjection::kFlat && !is_sphere_) {
      context_.progress.Warning(task_.clip.name() +
                                ": it is 360° video, but not one whole equirectangular picture of "
                                "2:1, so it is taken for an ordinary camera's; export it as one");
    }
    ReadTelemetry();
    const double stride_share = is_sphere_ ? kStrideShareOfSphere : 1;
    ChooseAndStageFrames(stride_share);
    const std::size_t chosen = seconds_of_chosen_frames_.size();
    if (context_.options.frame_rate == 0 &&
        chosen < std::min(kMinFramesChosenByMotion, reader_->frames_read())) {
      reader_ = OpenReader();
      // The frames at the two ends would be chosen with any stride.
      const double share = (chosen - 1.0) / (1.5 * kMinFramesChosenByMotion);
      ChooseAndStageFrames(stride_share * std::max(share, kMinStrideShare));
    }
    return FinishFolder();
  }

 private:
  std::unique_ptr<VideoFrameReader> OpenReader() const {
    return std::make_unique<VideoFrameReader>(task_.clip, streams_, track_, context_.stop);
  }

  void ReadTelemetry() {
    const auto warn_of_problem = [&] {
      if (telemetry_.problem.empty()) return;
      context_.progress.Warning(telemetry_.problem + "; frames may lack their positions");
    };
    if (const std::filesystem::path file = SubtitleFileOf(task_.clip.name()); !file.empty()) {
      telemetry_ = ReadSubtitleFile(file);
      warn_of_problem();
    }
    if (!telemetry_.positions.empty() || !streams_.subtitles) return;
    telemetry_ = ReadSubtitleStream(task_.clip, *streams_.subtitles, context_.stop);
    warn_of_problem();
  }

  // Decodes the track and chooses frames on this thread, while worker threads encode them.
  void ChooseAndStageFrames(double stride_share) {
    seconds_of_chosen_frames_.clear();
    zooms_ = {};
    ClipProgress progress(context_.progress, reader_->duration_seconds());
    BoundedQueue<std::function<void()>> encodings(1);
    WorkerThreads encoders(
        std::clamp(context_.threads, 1, kMaxJpegEncoderThreads),
        [&] {
          while (const auto encoding = encodings.Pop()) (*encoding)();
        },
        [&] { encodings.Abort(); });
    const auto enqueue = [&](std::function<void()> encoding) {
      // Push() fails only after an encoder has thrown, and Join() then rethrows that exception.
      if (!encodings.Push(std::move(encoding))) encoders.Join();
    };
    const ChosenFrameSink encode = [&](const SharedFrame& frame) {
      seconds_of_chosen_frames_.emplace(frame->number, frame->seconds);
      enqueue([this, frame] { folder_.StageChosenFrame(*frame); });
    };
    const double rate = context_.options.frame_rate;
    const std::unique_ptr<FrameChooser> chooser =
        rate > 0 ? MakeFixedRateFrameChooser(rate, encode, FrameOfIntervalFor(context_))
                 : MakeMotionFrameChooser(encode, stride_share);
    while (const SharedFrame frame = reader_->Next()) {
      progress.AdvanceTo(frame->seconds);
      if (folder_.MustCompareWithExistingFile(frame->number))
        enqueue([this, frame] { folder_.RequireExistingFileMatches(*frame); });
      const auto measured = std::make_shared<const MeasuredFrame>(frame);
      chooser->Add(measured);
      if (!is_sphere_ && telemetry_.zooms.empty()) zooms_.Add(measured);
    }
    chooser->Finish();
    zooms_.Finish();
    encodings.Close();
    encoders.Join();
    progress.Finish();
  }

  // Returns a name for the frame's camera that is its track's and zoom's alone. It leaves out the
  // file's name, which may change.
  std::string CameraNameAt(std::size_t number, double seconds) const {
    std::string zoom;
    if (telemetry_.ZoomAt(seconds) != telemetry_.ZoomAt(0))
      zoom = fmt::format(" at zoom {:.4g}", telemetry_.ZoomAt(seconds) / telemetry_.ZoomAt(0));
    if (const std::size_t first = zooms_.FirstFrameAtZoomOf(number); first > 0)
      zoom = fmt::format(" from frame {}", first);
    if (zoom.empty() && !task_.names_first_camera) return {};
    return fmt::format("clip {:012x}{}", HashOf(task_.clip.content_id(), task_.track) >> 16, zoom);
  }

  TrackRecord FinishFolder() {
    const TrackRecord record{
        .frames_in_clip = reader_->frames_read(),
        .damage_report = reader_->DamageReport(),
        .source = TrackSource{.content_id = task_.clip.content_id(),
                              .name_hash = HashOf(task_.name),
                              .track = task_.track,
                              .tracks_in_clip = std::max<int>(1, streams_.tracks.size()),
                              .is_from_folder = task_.is_from_folder}};
    TrackFolder::Outcome outcome{.record = record,
                                 .ffmpeg_succeeded = reader_->ffmpeg_succeeded(),
                                 .adds_spares = context_.options.max_frames > 0};
    for (const auto& [number, seconds] : seconds_of_chosen_frames_) {
      outcome.tags[number] = {.camera = CameraNameAt(number, seconds),
                              .position = telemetry_.PositionAt(seconds),
                              .sphere_height_px = is_sphere_ ? reader_->height() : 0};
    }
    folder_.FinishWriting(std::move(outcome));
    return record;
  }

  const TrackToExtract& task_;
  const FrameExtractionContext& context_;
  TrackFolder& folder_;
  ClipStreams streams_;
  VideoTrack track_;
  std::unique_ptr<VideoFrameReader> reader_;
  bool is_sphere_;
  Telemetry telemetry_;
  ZoomFinder zooms_;
  // This is by frame number.
  std::map<std::size_t, double> seconds_of_chosen_frames_;
};

}  // namespace

FrameExtractionSummary WriteFrames(const TrackToExtract& track,
                                   const FrameExtractionContext& context) {
  context.options.Validate();
  TrackFolder folder(track.folder, HashOfFrameInputs(track.clip, context), context.policy);
  std::optional<TrackRecord> stored = folder.StoredRecordIfUpToDate();
  // Release 0.1 read only the first track, with no filters or tags.
  if (stored && !stored->source && context.policy == FrameOverwritePolicy::kReplaceAny)
    stored.reset();
  const TrackRecord record = stored ? *stored : TrackExtractor(track, context, folder).Run();
  if (!record.damage_report.empty()) {
    context.progress.Warning(fmt::format(
        "{}: the clip is damaged or cut off, so frames may be missing or spoiled; {} could be read "
        "({})",
        track.clip.name(), record.frames_in_clip, record.damage_report));
  }
  return {.frames_in_clip = record.frames_in_clip,
          .reused_existing_frames = stored.has_value(),
          .is_clip_undamaged = record.damage_report.empty(),
          .tracks_in_clip = record.source.value_or(TrackSource()).tracks_in_clip};
}

void RequireReadableClip(const Clip& clip, const std::stop_token& stop) {
  const ClipStreams streams = ProbeClip(clip, stop);
  const VideoFrameReader reader(clip, streams, TrackOrPlainOne(streams, 0), stop);
}

bool HoldsFramesOf(const std::filesystem::path& folder, const Clip& clip,
                   const FrameExtractionContext& context) {
  const std::optional<TrackRecord> record = ReadTrackRecord(folder);
  if (record && record->source) return record->source->content_id == clip.content_id();
  const Hash inputs = HashOf(clip.fingerprint(), context.options.frame_rate);
  if (TrackFolder(folder, inputs, context.policy).StoredRecordIfUpToDate()) return true;
  FrameFiles files = ListFrameFiles(folder);
  std::erase_if(files, [](const auto& entry) { return entry.second.size_bytes == 0; });
  if (files.empty()) return false;
  const ClipStreams streams = ProbeClip(clip, context.stop);
  VideoFrameReader reader(clip, streams, VideoTrack(), context.stop);
  for (int compared = 0; compared < std::min<int>(kFramesComparedToRecogniseClip, files.size());) {
    const SharedFrame frame = reader.Next();
    if (!frame) break;
    if (!files.contains(frame->number)) continue;
    if (IsFileOfFrame(files.at(frame->number), *frame)) return true;
    ++compared;
  }
  return false;
}

}  // namespace tiepoint
