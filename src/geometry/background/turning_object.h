#pragma once

// Tells an object that turns in its place from the other things that move before a resting camera.

#include <array>
#include <span>

#include "geometry/background/tripod_stations.h"
#include "tiepoint/options.h"

namespace tiepoint {

// The cells of the picture in which most of a station's photos show something other than the
// background. What passes through a view leaves no such cells.
class ForegroundPlace {
 public:
  // Counts one photo, whose view has its background flags.
  void Add(const View& view);

  bool Contains(const Keypoint& point, const Camera& camera) const {
    return 2 * photos_with_foreground_[PictureCellOf(point, camera)] > photo_count_;
  }

 private:
  std::array<int, kPictureCellCount> photos_with_foreground_{};
  int photo_count_ = 0;
};

// How the foreground moves between two photos of a station.
enum class ForegroundMotion : std::uint8_t {
  // It matches but does not move, as in a copy of a photo.
  kRests,
  // It does not match, as when an object has turned too far.
  kIsReplaced,
  // A rigid object turns in the foreground's place.
  kTurns,
  // A rigid object shifts there, or turns so that it looks the same, as through a level long lens.
  kShifts,
  // Something moves that is not rigid, does not stay in its place, or crosses the picture's edge.
  kOther,
};

// A photo of a station, whose view has its background flags.
struct StationView {
  View view;
  TripodJitter jitter;
};

// Judges a pair by its raw matches. It ignores the cameras but for their size.
ForegroundMotion JudgeForegroundMotion(StationView first, StationView second,
                                       std::span<const Match> matches, const ForegroundPlace& place,
                                       const VerifyOptions& options);

// Tells whether the motions in some pairs of a station's `photo_count` photos show a turning
// object.
bool ShowTurningObject(std::span<const ForegroundMotion> motions, std::size_t photo_count);

}  // namespace tiepoint
