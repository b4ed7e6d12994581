#include "pipeline/colmap_ways.h"

#include <set>

#include "base/fail.h"
#include "base/name_list.h"
#include "database/job_log.h"
#include "pipeline/import_stage.h"

namespace tiepoint {
namespace {

std::vector<ImagePair> PlanTransitivePairs(Job& job) {
  std::map<ImageId, std::vector<ImageId>> neighbours;
  for (const auto& [pair, record] : job.scene.pairs) {
    if (record.inlier_count.value_or(0) == 0) continue;
    neighbours[pair.first].push_back(pair.second);
    neighbours[pair.second].push_back(pair.first);
  }
  std::vector<ImagePair> added;
  for (const auto& [image, others] : neighbours) {
    job.ThrowIfStopped();
    for (const ImageId first : others) {
      for (const ImageId second : others) {
        if (first < second && job.scene.pairs.try_emplace({first, second}).second)
          added.push_back({first, second});
      }
    }
  }
  job.writer.Post([added](Connection& db) {
    for (const ImagePair pair : added) PlanPair(db, pair);
  });
  return added;
}

}  // namespace

void PinOtherCameras(Job& job, const std::vector<PhotoSource>& photos) {
  std::set<std::string_view> unknown;
  for (const PhotoSource& source : photos) unknown.insert(source.name);
  for (const auto& [name, cause] : job.reader.Call(&ReadSkipped)) unknown.erase(name);
  std::set<ImageId> listed;
  std::set<CameraId> cameras_of_listed;
  for (const auto& [id, image] : job.scene.images) {
    if (unknown.erase(image.name) == 0) continue;
    listed.insert(id);
    cameras_of_listed.insert(image.camera);
  }
  const bool frees = unknown.empty() && std::ranges::any_of(job.request.options, [](auto& option) {
                       return OptionNamed(option.first).group == OptionGroup::kCameras;
                     });
  for (auto& [id, image] : job.scene.images) {
    const bool pinned = !frees || !listed.contains(id);
    if (!image.origin || std::exchange(image.origin->camera_pinned, pinned) == pinned) continue;
    job.writer.PostWithNext(
        [its_id = id, record = image](Connection& db) { WriteImage(db, its_id, record); });
  }
  // A new photo joins only a camera of the photos that it is listed with.
  for (auto& [id, record] : job.scene.cameras) {
    const std::string mark = fmt::format("; camera {}", id);
    if (cameras_of_listed.contains(id) || record.foreign || record.identity.ends_with(mark))
      continue;
    record.identity += mark;
    job.writer.PostWithNext(
        [its_id = id, its = record](Connection& db) { WriteCamera(db, its_id, its); });
  }
}

void MatchTransitively(Job& job, MatchRounds& rounds, int iterations) {
  for (int iteration = 0; iteration < iterations; ++iteration) {
    std::vector<ImagePair> pairs = PlanTransitivePairs(job);
    if (pairs.empty()) return;
    std::ranges::sort(pairs);
    rounds.Run(ListPairTasks(job, pairs));
  }
}

void StoreListedMatches(Job& job, std::vector<ForeignPair> pairs) {
  const std::vector<ImageId> ids = job.scene.ImagesWithFeatures();
  std::vector<std::string> names(ids.size());
  std::ranges::transform(ids, names.begin(),
                         [&](ImageId id) { return job.scene.images.at(id).name; });
  const NameIndex index(names, job.reader.Call(&ReadPhotoFolder));
  std::map<ImagePair, Matches> fresh;
  for (ForeignPair& pair : pairs) {
    const auto id_of = [&](const std::string& name, std::uint32_t Match::* side) {
      const std::optional<std::size_t> place = index.Find(name);
      if (!place) Fail("{}: the database has no features for \"{}\"", pair.where, name);
      pair.RequireWithin(side, job.scene.MatchedImageOf(ids[*place]).keypoints);
      return ids[*place];
    };
    const ImageId first = id_of(pair.first, &Match::first);
    const ImageId second = id_of(pair.second, &Match::second);
    const auto stored = job.scene.pairs.find(ImagePair::Of(first, second));
    if (first == second || (stored != job.scene.pairs.end() &&
                            (stored->second.match_count || stored->second.inlier_count))) {
      continue;
    }
    fresh.emplace(ImagePair::Of(first, second),
                  first < second ? std::move(pair.matches) : Reversed(std::move(pair.matches)));
  }
  if (fresh.size() < pairs.size()) {
    job.progress.Notice(fmt::format("passed over {} pair(s) that have matches already",
                                    pairs.size() - fresh.size()));
  }
  for (auto& [pair, matches] : fresh) StoreForeignMatches(job, pair, std::move(matches));
  job.done.pairs_imported = fresh.size();
}

}  // namespace tiepoint
