#pragma once

#include "multiview/adjustment/bundle.h"

namespace tiepoint {

// Lists the measurements of each image, in the order of their tracks.
class MeasurementIndex {
 public:
  struct Entry {
    std::uint32_t track;
    // This is an index into the measurements of all tracks.
    std::uint32_t measurement;
  };

  MeasurementIndex(const MeasuredTracks& tracks, std::size_t image_count);

  std::size_t image_count() const { return starts_.size() - 1; }

  std::span<const Entry> operator[](std::size_t image) const {
    return std::span(entries_).subspan(starts_[image], starts_[image + 1] - starts_[image]);
  }

 private:
  std::vector<std::uint32_t> starts_;
  LargeVector<Entry> entries_;
};

// Two images that have tracks in common.
struct Covisibility {
  std::uint32_t other_image;
  std::uint32_t tracks;
};

// Returns, for each image, the later images with which it shares tracks, in ascending order.
// `is_counted` marks the tracks that count, and is empty for all.
std::vector<std::vector<Covisibility>> FindCovisibleImages(
    const MeasuredTracks& tracks, const MeasurementIndex& index, int threads,
    std::span<const std::uint8_t> is_counted = {});

}  // namespace tiepoint
