#include "pipeline/pairs/pair_task.h"

#include <unordered_map>

#include "pairing/block_order.h"

namespace tiepoint {
namespace {

void AddTask(Job& job, ImagePair pair, PairRecord& record, std::vector<PairTask>& tasks) {
  const ImageRecord& lower = job.scene.images.at(pair.first);
  const ImageRecord& higher = job.scene.images.at(pair.second);
  if (!lower.feature_count || !higher.feature_count) return;
  tasks.push_back({OrderByContent(job.scene, pair, job.FeatureIdentity(pair.first),
                                  job.FeatureIdentity(pair.second)),
                   &record});
}

}  // namespace

std::vector<PairTask> ListPairTasks(Job& job) {
  std::vector<PairTask> tasks;
  tasks.reserve(job.scene.pairs.size());
  for (auto& [pair, record] : job.scene.pairs) AddTask(job, pair, record, tasks);
  return tasks;
}

std::vector<PairTask> ListPairTasks(Job& job, std::span<const ImagePair> pairs) {
  std::vector<PairTask> tasks;
  tasks.reserve(pairs.size());
  for (const ImagePair pair : pairs) AddTask(job, pair, job.scene.pairs.at(pair), tasks);
  return tasks;
}

VerifyOptions OptionsFor(const Job& job, const PairTask& task) {
  VerifyOptions options = job.settings.verify;
  options.seed = HashOf(options.seed, task.features);
  return options;
}

void OrderInBlocks(std::vector<PairTask>& tasks, std::size_t block_images) {
  std::unordered_map<ImageId, std::size_t> numbers;
  const auto number_of = [&](ImageId id) {
    return numbers.try_emplace(id, numbers.size()).first->second;
  };
  IndexPairs pairs;
  pairs.reserve(tasks.size());
  for (const PairTask& task : tasks) {
    const std::size_t first = number_of(task.first);
    pairs.push_back(PairOf(first, number_of(task.second)));
  }
  std::vector<PairTask> ordered;
  ordered.reserve(tasks.size());
  for (const std::size_t i : BlockOrder(pairs, block_images))
    ordered.push_back(std::move(tasks[i]));
  tasks = std::move(ordered);
}

}  // namespace tiepoint
