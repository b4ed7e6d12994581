#include "video/frame_choice.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "video/frame_motion.h"

namespace tiepoint {
namespace {

// Matroska rounds times to milliseconds, which must not move a frame into the interval before.
constexpr double kTimeSlackSeconds = 0.001;

// A stride is the most that should lie between chosen frames. A shift of a tenth leaves nine tenths
// of overlap, so that a point is seen about ten times, and is 5 degrees with an ordinary lens.
constexpr double kShiftPerStride = 0.1;
constexpr double kLostSharePerStride = 0.7;
// Candidates lie in the second half of a stride. Those passed over are then within half a stride of
// the choice, so none of them is needed again.
constexpr double kCandidateStrides = 0.5;
// Any nearer, and a frame only repeats the last.
constexpr double kNewViewStrides = 0.2;
// The first choice is the sharpest of so many frames.
constexpr int kOpeningFrames = 5;
// A sudden fall in sharpness to this share is a jolt, and is sat out for a few frames. They are
// needed after all if the frames on either side share too little, as in a fast turn.
constexpr double kJoltSharpnessShare = 0.5;
constexpr std::size_t kMaxJoltFrames = 3;
constexpr double kMaxLostShareOverJolt = 0.5;

class RateChooser final : public FrameChooser {
 public:
  RateChooser(double frames_per_second, FrameSink sink)
      : frames_per_second_(frames_per_second), sink_(std::move(sink)) {}

  void Add(const SharedFrame& frame) override {
    const double interval = std::floor((frame->seconds + kTimeSlackSeconds) * frames_per_second_);
    if (interval != interval_) Finish();
    interval_ = interval;
    const double sharpness = Sharpness(frame->luma);
    if (best_ && sharpness <= best_sharpness_) return;
    best_ = frame;
    best_sharpness_ = sharpness;
  }

  void Finish() override {
    if (best_) sink_(std::exchange(best_, nullptr));
  }

 private:
  double frames_per_second_;
  FrameSink sink_;
  double interval_ = 0;
  SharedFrame best_;
  double best_sharpness_ = 0;
};

struct Candidate {
  explicit Candidate(SharedFrame whole)
      : frame(std::move(whole)), thumbnail(frame->luma), sharpness(Sharpness(frame->luma)) {}

  SharedFrame frame;
  CornerPyramid thumbnail;
  double sharpness;
};

using SharedView = std::shared_ptr<const Candidate>;

double Strides(const Candidate& from, const Candidate& to) {
  const Motion motion = from.thumbnail.MotionTo(to.thumbnail);
  return std::max(motion.shift / kShiftPerStride, motion.lost_share / kLostSharePerStride);
}

void KeepSharper(SharedView& best, const SharedView& view) {
  if (!best || view->sharpness > best->sharpness) best = view;
}

class MotionChooser final : public FrameChooser {
 public:
  explicit MotionChooser(FrameSink sink) : sink_(std::move(sink)) {}

  void Add(const SharedFrame& frame) override {
    const auto view = std::make_shared<const Candidate>(frame);
    if (!view->thumbnail.HasDetail()) return KeepSharper(best_blank_, view);
    if (IsJolt(*view)) return jolted_.push_back(view);
    if (NeedsJoltedFrames(*view)) {
      for (const SharedView& jolted : jolted_) Consider(jolted);
    }
    jolted_.clear();
    Consider(view);
  }

  void Finish() override {
    ChooseBest();
    ChoosePreviousIfNew();
    if (!chosen_ && best_blank_) sink_(best_blank_->frame);
  }

 private:
  bool IsJolt(const Candidate& view) const {
    return previous_ && view.sharpness < kJoltSharpnessShare * previous_->sharpness &&
           jolted_.size() < kMaxJoltFrames;
  }

  bool NeedsJoltedFrames(const Candidate& next) const {
    return !jolted_.empty() &&
           previous_->thumbnail.MotionTo(next.thumbnail).lost_share > kMaxLostShareOverJolt;
  }

  void Consider(const SharedView& view) {
    if (!chosen_ && BelongsToOpening(*view)) {
      KeepSharper(best_, view);
    } else {
      Advance(view);
    }
    previous_ = view;
  }

  // A sharper frame may not carry the first choice far from the start.
  bool BelongsToOpening(const Candidate& view) {
    if (++opening_frames_ == 1) return true;
    opening_strides_ += Strides(*previous_, view);
    return opening_frames_ <= kOpeningFrames && opening_strides_ < kCandidateStrides;
  }

  void Advance(const SharedView& view) {
    if (!chosen_) ChooseBest();
    double strides = Strides(*chosen_, *view);
    if (strides > 1 && ChooseBest()) strides = Strides(*chosen_, *view);
    if (strides > 1 && ChoosePreviousIfNew()) strides = Strides(*chosen_, *view);
    if (strides >= kCandidateStrides) KeepSharper(best_, view);
  }

  bool ChooseBest() {
    if (!best_) return false;
    chosen_ = std::exchange(best_, nullptr);
    sink_(chosen_->frame);
    return true;
  }

  // Before a leap or the end, it is the nearest that there is.
  bool ChoosePreviousIfNew() {
    if (previous_ != chosen_ && Strides(*chosen_, *previous_) >= kNewViewStrides) best_ = previous_;
    return ChooseBest();
  }

  FrameSink sink_;
  SharedView chosen_;      // The last.
  SharedView best_;        // Of the candidates since.
  SharedView previous_;    // The last that was considered.
  SharedView best_blank_;  // For a clip that has nothing else.
  std::vector<SharedView> jolted_;
  int opening_frames_ = 0;
  double opening_strides_ = 0;
};

}  // namespace

std::unique_ptr<FrameChooser> ChooseByRate(double frames_per_second, FrameSink sink) {
  return std::make_unique<RateChooser>(frames_per_second, std::move(sink));
}

std::unique_ptr<FrameChooser> ChooseByMotion(FrameSink sink) {
  return std::make_unique<MotionChooser>(std::move(sink));
}

}  // namespace tiepoint
