#include "pipeline/info/inspect.h"

#include <algorithm>

#include "base/fail.h"
#include "store/read_model.h"

namespace tiepoint {
namespace {

PairReport ReportOf(const Catalog& catalog, ImageId first, ImageId second) {
  const auto found = catalog.pairs.find(ImagePair::Of(first, second));
  const auto type_of = [&](ImageId id) { return catalog.images.at(id).feature_type; };
  const bool planned = found != catalog.pairs.end();
  return {catalog.images.at(first).name,
          catalog.images.at(second).name,
          catalog.images.at(first).feature_count.value_or(0),
          catalog.images.at(second).feature_count.value_or(0),
          planned,
          type_of(first) && type_of(second) && type_of(first) != type_of(second),
          catalog.images.at(first).left_out || catalog.images.at(second).left_out,
          catalog.IsKept(ImagePair::Of(first, second)),
          planned ? found->second : PairRecord{},
          {}};
}

// `info` is where users turn when a database is damaged, so it still says all the rest.
TracksOrError TryToMeasureTracks(const ReadModel& database) {
  try {
    return {.statistics = MeasureTracks(database)};
  } catch (const Error& error) {
    return {.error = error.what()};
  }
}

void AddPriorsAndRigs(const ReadModel& database, DatabaseReport& report) {
  const Catalog& catalog = database.catalog();
  for (const auto& [id, image] : catalog.images) {
    if (image.left_out) continue;
    const PosePrior prior = database.PosePriorOf(id);
    report.images_with_gps += prior.position ? 1 : 0;
    report.images_with_gps_accuracy += prior.position_std_m ? 1 : 0;
  }
  const RigsAndFrames stored = database.Rigs();
  const auto is_left_out = [&](ImageId id) { return catalog.images.at(id).left_out; };
  std::map<std::int64_t, std::size_t> frame_counts;
  for (const auto& [id, frame] : stored.frames) {
    if (!std::ranges::all_of(frame.images, is_left_out)) ++frame_counts[frame.rig];
  }
  for (const auto& [id, rig] : stored.rigs) {
    if (!rig.other_cameras.empty()) report.rigs.push_back({id, rig, frame_counts[id]});
  }
}

DatabaseReport InspectWholeDatabase(const ReadModel& database) {
  const Catalog& catalog = database.catalog();
  DatabaseReport report{OverviewOf(catalog),
                        database.PhotoFolder(),
                        database.StoredOptions(),
                        TryToMeasureTracks(database),
                        {},
                        database.ListedPhotos().size(),
                        catalog.known_poses.size(),
                        catalog.user_pair_lists.excluded.pairs.size(),
                        catalog.user_pair_lists.kept.pairs.size()};
  AddPriorsAndRigs(database, report);
  const std::optional<TrackStatistics>& tracks = report.tracks.statistics;
  if (!tracks) return report;
  for (const ImageId id : catalog.ImagesByName()) {
    const ImageRecord& image = catalog.images.at(id);
    if (!image.left_out)
      report.coverage_by_name.emplace_back(image.name, tracks->images.at(id).coverage);
  }
  return report;
}

ImageReport InspectImage(const ReadModel& database, ImageId id) {
  const Catalog& catalog = database.catalog();
  const ImageRecord& image = catalog.images.at(id);
  const std::vector<CameraOverview> cameras = OverviewOf(catalog).cameras;
  ImageReport report{image.name,
                     image.feature_count.value_or(0),
                     image.feature_type,
                     *std::ranges::find(cameras, image.camera, &CameraOverview::id),
                     {},
                     {}};
  report.prior = database.PosePriorOf(id);
  if (std::optional<TrackStatistics> tracks = TryToMeasureTracks(database).statistics)
    report.tracks = tracks->images[id];
  for (const auto& [pair, record] : catalog.pairs) {
    if (pair.first == id || pair.second == id) {
      report.pairs.push_back(ReportOf(catalog, id, pair.Other(id)));
    }
  }
  std::ranges::stable_sort(report.pairs, std::greater(), [](const PairReport& pair) {
    return std::pair(pair.record.InlierCount(), pair.record.match_count);
  });
  return report;
}

PairReport InspectPair(const ReadModel& database, const std::string& first,
                       const std::string& second) {
  const ImageId from = database.IdOf(first);
  const ImageId to = database.IdOf(second);
  PairReport report = ReportOf(database.catalog(), from, to);
  report.geometry = database.VerifiedGeometryOf(from, to);
  return report;
}

}  // namespace

std::variant<DatabaseReport, ImageReport, PairReport> InspectDatabase(
    const std::filesystem::path& path, const std::vector<std::string>& names) {
  if (names.size() > 2) Fail("info takes at most two names, not {}", names.size());
  const ReadModel database(path);
  if (names.size() == 2) return InspectPair(database, names[0], names[1]);
  if (names.size() == 1) return InspectImage(database, database.IdOf(names[0]));
  return InspectWholeDatabase(database);
}

}  // namespace tiepoint
