#pragma once

// Each job of a cluster writes only a file of its own, and reads the others without a lock.

#include <span>

#include "database/schema.h"
#include "database/shard.h"
#include "pipeline/job.h"

namespace tiepoint {

constexpr std::string_view kExtractStage = "extract";
constexpr std::string_view kMatchStage = "match";

// The shard's share of the items: a run of neighbours.
template <class Item>
void KeepShare(std::vector<Item>& items, Shard shard) {
  const auto bound = [&](std::int64_t index) { return index * std::ssize(items) / shard.count; };
  const std::int64_t begin = bound(shard.index);
  items.erase(items.begin() + bound(shard.index + 1), items.end());
  items.erase(items.begin(), items.begin() + begin);
}

// Throws if the database is a shard.
Connection OpenWholeDatabase(const std::filesystem::path& path, Access access);

// Marks it as unfinished. Throws, with the file untouched, unless it is new or is this very shard.
Connection OpenShardOutput(const std::filesystem::path& path, std::string_view stage, Shard shard);

// The finished shards of one stage, each once and in their order.
class ShardSet {
 public:
  // Throws, naming the file, if one is missing, unfinished or does not belong with the others.
  explicit ShardSet(std::span<const std::filesystem::path> paths);

  // Empty if there are none.
  const std::string& stage() const { return stage_; }
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

  // Those that their results depend on.
  const OptionValues& options() const { return options_; }

 private:
  std::string stage_;
  std::vector<std::filesystem::path> paths_;
  OptionValues options_;
};

// Matches and verifies the shard's share of the pairs that are due, and finishes its file.
Summary RunMatchShard(const Request& request, Progress& progress);

// Gives the request the options of shards of `extract`. Unless it is forced, throws if those would
// put the database's images out of date.
void AdoptOptions(const ShardSet& shards, Connection& db, Request& request);

// These take in what the job's database lacks.
void MergeImages(Job& job, const ShardSet& shards);
void MergePairs(Job& job, const ShardSet& shards);

}  // namespace tiepoint
