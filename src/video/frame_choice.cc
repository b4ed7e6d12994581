// Keyframe selection, by time or by motion.
//
// By motion, the view change between two frames is measured in strides: the larger of shift /
// kMaxShiftBetweenKeyframes and lost_corner_share / kMaxLostCornerShareBetweenKeyframes (see
// InterFrameMotion). One stride is the most that should lie between two chosen frames. Frames at
// least half a stride from the last chosen one are candidates, and the sharpest candidate is chosen
// as soon as a frame lies beyond a whole stride. Blank frames are skipped, and so are the few
// frames that a jolt of the camera blurs.
//
// An object that turns before a still background makes no stride, so its steps are chosen as well.

#include "video/frame_choice.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "video/frame_motion.h"
#include "video/object_follower.h"

namespace tiepoint {
namespace {

// This is added to each frame's time. Matroska rounds times to milliseconds, which must not move a
// frame into the interval before its own.
constexpr double kTimestampRoundingSlackSeconds = 0.001;

// The InterFrameMotion::shift that makes one stride. A shift of a tenth leaves nine tenths of
// overlap, so that a point is seen about ten times, and is a turn of 5 degrees with an ordinary
// lens.
constexpr double kMaxShiftBetweenKeyframes = 0.1;
// Losing this share of the corners also makes one stride, however little the rest have moved.
constexpr double kMaxLostCornerShareBetweenKeyframes = 0.7;
// Candidates lie in the second half of a stride. Those passed over are then within half a stride of
// the chosen frame, so none of them is needed again.
constexpr double kMinViewChangeForKeyframeCandidate = 0.5;
// A frame that is nearer than this to the last chosen one only repeats it, and is never chosen.
constexpr double kMinViewChangeBetweenKeyframes = 0.2;
// The first chosen frame is the sharpest of at most this many at the start of the clip.
constexpr int kMaxCandidatesForFirstKeyframe = 5;
// A frame whose sharpness falls below this share of the previous frame's is taken to be blurred by
// a jolt of the camera, and is set aside.
constexpr double kSuddenBlurSharpnessRatio = 0.5;
// At most this many blurred frames in a row are set aside as a jolt.
constexpr std::size_t kMaxConsecutiveBlurredFramesSkipped = 3;
// The frames of a jolt are considered after all if more than this share of the corners is lost
// between the frames on either side of it, as in a fast turn.
constexpr double kMaxLostCornerShareAcrossSkippedFrames = 0.5;

// Chooses the sharpest frame in each fixed interval of time.
class FixedRateKeyframeChooser final : public FrameChooser {
 public:
  FixedRateKeyframeChooser(double frames_per_second, ChosenFrameSink sink, FrameOfInterval wanted)
      : frames_per_second_(frames_per_second), sink_(std::move(sink)), wanted_(wanted) {}

  void Add(const SharedMeasuredFrame& current) override {
    const double interval =
        std::floor((current->frame->seconds + kTimestampRoundingSlackSeconds) * frames_per_second_);
    if (interval != time_interval_index_) Finish();
    time_interval_index_ = interval;
    if (candidate_ && (wanted_ == FrameOfInterval::kFirst || current->sharpness <= max_sharpness_))
      return;
    candidate_ = current->frame;
    max_sharpness_ = current->sharpness;
  }

  void Finish() override {
    if (candidate_) sink_(std::exchange(candidate_, nullptr));
  }

 private:
  double frames_per_second_;
  ChosenFrameSink sink_;
  FrameOfInterval wanted_;
  // The index of the interval of time that the latest frame lies in.
  double time_interval_index_ = 0;
  SharedFrame candidate_;
  double max_sharpness_ = 0;
};

// Replaces `sharpest` by `current` if that is sharper, or if there is none yet.
void KeepSharper(SharedMeasuredFrame& sharpest, const SharedMeasuredFrame& current) {
  if (!sharpest || current->sharpness > sharpest->sharpness) sharpest = current;
}

// Chooses frames by how far the view has moved, as the top of this file describes.
class MotionKeyframeChooser final : public FrameChooser {
 public:
  MotionKeyframeChooser(ChosenFrameSink sink, double stride_share)
      : sink_(std::move(sink)), shift_per_stride_(stride_share * kMaxShiftBetweenKeyframes) {}

  void Add(const SharedMeasuredFrame& current) override {
    if (!current->pyramid.HasEnoughCorners()) {
      KeepSharper(sharpest_featureless_frame_, current);
      return;
    }
    if (IsSuddenlyBlurred(*current)) {
      skipped_blurred_frames_.push_back(current);
      return;
    }
    if (NeedsSkippedBlurredFrames(*current)) {
      for (const SharedMeasuredFrame& blurred : skipped_blurred_frames_)
        ConsiderAsKeyframe(blurred);
    }
    skipped_blurred_frames_.clear();
    ConsiderAsKeyframe(current);
  }

  void Finish() override {
    ChooseSharpestCandidate();
    ChoosePreviousFrameIfViewDiffers();
    if (!last_keyframe_ && sharpest_featureless_frame_) sink_(sharpest_featureless_frame_->frame);
  }

 private:
  // Returns how far the view has changed between two frames, in strides.
  double ViewChangeBetween(const MeasuredFrame& from, const MeasuredFrame& to) const {
    const InterFrameMotion motion = from.pyramid.MotionTo(to.pyramid);
    return std::max(motion.shift / shift_per_stride_,
                    motion.lost_corner_share / kMaxLostCornerShareBetweenKeyframes);
  }

  // Returns whether the frame is suddenly so blurred that it should be set aside.
  bool IsSuddenlyBlurred(const MeasuredFrame& current) const {
    return previous_frame_ &&
           current.sharpness < kSuddenBlurSharpnessRatio * previous_frame_->sharpness &&
           skipped_blurred_frames_.size() < kMaxConsecutiveBlurredFramesSkipped;
  }

  // Returns whether the frames that were set aside are needed to connect `next` to the frame before
  // them.
  bool NeedsSkippedBlurredFrames(const MeasuredFrame& next) const {
    return !skipped_blurred_frames_.empty() &&
           previous_frame_->pyramid.MotionTo(next.pyramid).lost_corner_share >
               kMaxLostCornerShareAcrossSkippedFrames;
  }

  // Lets a frame that is neither blank nor set aside compete to be chosen.
  void ConsiderAsKeyframe(const SharedMeasuredFrame& current) {
    ChooseStepsOfTurningObject(current);
    if (!last_keyframe_ && CountTowardsFirstKeyframeWindow(*current)) {
      KeepSharper(sharpest_candidate_, current);
    } else {
      ChooseKeyframesIfViewChanged(current);
    }
    previous_frame_ = current;
  }

  // Chooses the frames that the follower has found, unless a later one has been chosen by strides.
  void ChooseStepsOfTurningObject(const SharedMeasuredFrame& current) {
    for (const SharedMeasuredFrame& step : object_follower_.Add(current)) {
      if (!last_keyframe_) ChooseSharpestCandidate();
      if (step->frame->number <= last_keyframe_->frame->number) continue;
      sharpest_candidate_ = step;
      ChooseSharpestCandidate();
    }
  }

  // Counts the frame, and returns whether it is still near enough to the start of the clip to be
  // the first chosen one.
  bool CountTowardsFirstKeyframeWindow(const MeasuredFrame& current) {
    if (++frames_before_first_keyframe_ == 1) return true;
    view_change_before_first_keyframe_ += ViewChangeBetween(*previous_frame_, current);
    return frames_before_first_keyframe_ <= kMaxCandidatesForFirstKeyframe &&
           view_change_before_first_keyframe_ < kMinViewChangeForKeyframeCandidate;
  }

  // Chooses earlier frames if `current` is over a stride from the last chosen one, and then makes
  // `current` a candidate if it is far enough.
  void ChooseKeyframesIfViewChanged(const SharedMeasuredFrame& current) {
    if (!last_keyframe_) ChooseSharpestCandidate();
    double view_change = ViewChangeBetween(*last_keyframe_, *current);
    if (view_change > 1 && ChooseSharpestCandidate())
      view_change = ViewChangeBetween(*last_keyframe_, *current);
    if (view_change > 1 && ChoosePreviousFrameIfViewDiffers())
      view_change = ViewChangeBetween(*last_keyframe_, *current);
    if (view_change >= kMinViewChangeForKeyframeCandidate)
      KeepSharper(sharpest_candidate_, current);
  }

  // Passes the sharpest candidate to the sink. Returns false if there is no candidate.
  bool ChooseSharpestCandidate() {
    if (!sharpest_candidate_) return false;
    last_keyframe_ = std::exchange(sharpest_candidate_, nullptr);
    sink_(last_keyframe_->frame);
    return true;
  }

  // Chooses the previous frame unless it only repeats the last chosen one, and returns whether a
  // frame was chosen. Before a cut or the clip's end, no other frame comes as close to it.
  bool ChoosePreviousFrameIfViewDiffers() {
    if (previous_frame_ != last_keyframe_ &&
        ViewChangeBetween(*last_keyframe_, *previous_frame_) >= kMinViewChangeBetweenKeyframes)
      sharpest_candidate_ = previous_frame_;
    return ChooseSharpestCandidate();
  }

  ChosenFrameSink sink_;
  double shift_per_stride_;
  TurningObjectFollower object_follower_;
  SharedMeasuredFrame last_keyframe_;
  // The sharpest candidate since the last chosen frame, or null.
  SharedMeasuredFrame sharpest_candidate_;
  // The latest frame that ConsiderAsKeyframe() was given.
  SharedMeasuredFrame previous_frame_;
  // The sharpest frame without detail, which is chosen only if the clip has nothing else.
  SharedMeasuredFrame sharpest_featureless_frame_;
  // The blurred frames that have been set aside since the previous frame.
  std::vector<SharedMeasuredFrame> skipped_blurred_frames_;
  // These count the frames seen, and the distance moved, before the first frame is chosen.
  int frames_before_first_keyframe_ = 0;
  double view_change_before_first_keyframe_ = 0;
};

}  // namespace

std::unique_ptr<FrameChooser> MakeFixedRateFrameChooser(double frames_per_second,
                                                        ChosenFrameSink sink,
                                                        FrameOfInterval wanted) {
  return std::make_unique<FixedRateKeyframeChooser>(frames_per_second, std::move(sink), wanted);
}

std::unique_ptr<FrameChooser> MakeMotionFrameChooser(ChosenFrameSink sink, double stride_share) {
  return std::make_unique<MotionKeyframeChooser>(std::move(sink), stride_share);
}

}  // namespace tiepoint
