#pragma once

#include <filesystem>
#include <stop_token>
#include <vector>

#include "database/job_log.h"
#include "database/records.h"
#include "tiepoint/gps.h"
#include "tiepoint/progress.h"

namespace tiepoint::report {

// A place in an image, from 0 to kSpotSteps - 1 along each side.
using Spot = std::array<std::uint16_t, 2>;
constexpr int kSpotSteps = 1000;

struct Image {
  Hash content() const { return record.origin ? record.origin->content_hash : 0; }  // 0 if unknown.

  ImageId id;
  ImageRecord record;
  std::optional<GpsFix> gps = {};
  std::vector<Spot> keypoints = {};
  double fine_scale = 0;  // That a tenth of its features are finer than; 0 if it is unknown.
  std::string thumbnail = {};
  std::optional<double> contrast = {};  // The thumbnail's standard deviation, out of 255.
  std::vector<std::size_t> pairs = {};  // Most inliers first, then most matches.
  std::size_t neighbours = 0;           // So many of those are verified.
};

struct Pair {
  int matches() const { return record.match_count.value_or(0); }
  int inliers() const { return record.inlier_count.value_or(0); }
  bool IsDue() const { return !record.inlier_count; }
  std::size_t Other(std::size_t image) const { return first + second - image; }

  std::size_t first;  // Places among the images, in the database's order.
  std::size_t second;
  PairRecord record;
  PairKind kind;
};

// All of a database that a report draws on, but for the matches themselves.
struct Contents {
  Contents() = default;
  Contents(Connection& db, const Records& records, const std::stop_token& stop);

  // Fills in what follows from `pairs`.
  void Link();

  // Warns of the photos that it cannot use.
  void AddThumbnails(const std::filesystem::path& folder,
                     const std::map<ImageId, std::filesystem::path>& masks, std::size_t most_bytes,
                     Progress& progress, const std::stop_token& stop);

  // Whether it is verified, and is neither a turn on the spot nor two copies.
  bool MayHaveBaseline(const Pair& pair) const;

  // The images that pairs with so many inliers join, largest group first. Each is in one.
  std::vector<std::vector<std::size_t>> Groups(int least_inliers = 1) const;

  std::string title;
  std::vector<Image> images;  // In natural order, without those that are left out.
  std::vector<Pair> pairs;
  std::size_t pairs_verified = 0;
  std::size_t outdated_images = 0;
  std::map<CameraId, CameraRecord> cameras;
  OptionValues options;  // A path is cut to its last part, since the page is passed on.
  SkippedNames skipped;
  std::vector<std::pair<std::string, double>> stage_seconds;
};

}  // namespace tiepoint::report
