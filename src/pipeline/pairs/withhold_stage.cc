#include "pipeline/pairs/withhold_stage.h"

#include <fmt/format.h>

#include "pipeline/scene/outdated_pairs.h"

namespace tiepoint {

void SetAsideLeftOutImages(Job& job) {
  for (const auto& [pair, record] : job.scene.TakeLeftOutPairs()) {
    if (record.inlier_count > 0 && !record.withheld)
      job.writer.Post([its_pair = pair](Connection& db) { WithholdPair(db, its_pair); });
  }
}

void WithholdOutdatedPairs(Job& job) {
  const std::set<ImagePair> outdated =
      job.reader.Call([&](Connection& db) { return FindOutdatedPairs(db, job.scene); });
  std::size_t foreign = 0;
  for (auto& [pair, record] : job.scene.pairs) {
    const bool withholds = outdated.contains(pair);
    if (std::exchange(record.withheld, withholds) != withholds) {
      const auto change = withholds ? &WithholdPair : &ReleasePair;
      job.writer.Post([change, its_pair = pair](Connection& db) { change(db, its_pair); });
    }
    if (!withholds) continue;
    foreign += record.HasForeignGeometry() ? 1 : 0;
    HideGeometry(record);
  }
  if (foreign == 0) return;
  job.progress.Warning(
      fmt::format("{} pair(s) of another program do not fit the cameras as they are now, and are "
                  "kept from the mapper; `verify --force` redoes them",
                  foreign));
}

}  // namespace tiepoint
