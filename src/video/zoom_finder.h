#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "video/measured_frame.h"
#include "video/zoom_fit.h"

namespace tiepoint {

// Finds the zooms in a clip from its pictures.
class ZoomFinder {
 public:
  // Takes the clip's next frame.
  void Add(const SharedMeasuredFrame& current);
  // Judges the clip's last frames.
  void Finish();

  // Returns the number of the first frame that has this one's focal length. That is 0 before the
  // first zoom, and the frame's own number during one.
  std::size_t FirstFrameAtZoomOf(std::size_t frame) const;

 private:
  // The focal length changes after the frame `first`, and is steady again from the frame `last`.
  struct Zoom {
    std::size_t first = 0;
    std::size_t last = 0;
    // This is the logarithm of the factor by which the focal length changes.
    double log_scale = 0;
    // This is the most that `log_scale` has changed in a second.
    double top_speed = 0;
  };

  struct Step {
    SharedMeasuredFrame start = nullptr;
    double seconds = 0;
    // This is the part of the picture's growth that was not put down to a zoom.
    double log_scale_by_moving = 0;
  };

  // Returns the logarithm of the zoom within the step that `fit` describes, or 0.
  double ZoomInStep(const MeasuredFrame& end, const ZoomFit& fit) const;
  // Ends the step at the previous frame, unless it starts there.
  void EndStepAtPreviousFrame();
  void EndStep(const SharedMeasuredFrame& end, double log_scale, double log_zoom);
  void EndZoom();

  std::vector<Zoom> zooms_;
  // This joins the latest steps, for as long as they zoom in one direction.
  Zoom open_zoom_;
  // This is the step before the current one. After a jump it is the one before that, with no start.
  Step earlier_step_;
  SharedMeasuredFrame step_start_;
  SharedMeasuredFrame previous_;
  // This is the fit that ended at the previous frame, unless the view was lost there.
  std::optional<ZoomFit> fit_to_previous_ = ZoomFit();
};

}  // namespace tiepoint
