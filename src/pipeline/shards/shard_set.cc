#include "pipeline/shards/shard_set.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "database/images.h"
#include "pipeline/options/stored_options.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxMissingShardsInMessage = 10;

std::string DescribeShard(const ShardRecord& shard) {
  return fmt::format("shard {}/{} of `{}`", shard.index, shard.count, shard.stage);
}

OptionValues OptionsOfStage(Connection& db, std::string_view stage) {
  using enum OptionGroup;
  const std::vector groups = stage == kExtractStageName
                                 ? std::vector{kPhotos, kFeatures, kCameras, kKnownPoses}
                                 : std::vector{kMatching, kVerification, kGuiding};
  const PipelineSettings settings = ParseSettings(ReadCheckedOptions(db));
  OptionValues values;
  for (const OptionSpec& spec : OptionTable()) {
    if (std::ranges::count(groups, spec.group) > 0 && spec.AppliesTo(settings.extraction.features))
      values.emplace(spec.name, spec.get(settings));
  }
  return values;
}

struct FinishedShard {
  explicit FinishedShard(fs::path its_path) : path(std::move(its_path)) {
    Connection db = OpenDatabase(path, DatabaseAccess::kImmutable);
    const std::optional<ShardRecord> stored = ReadShardRecord(db);
    if (!stored) db.Fail("it is not a shard: --shard makes those");
    record = *stored;
    if (!record.finished)
      db.Fail(fmt::format("{} is unfinished; run it again", DescribeShard(record)));
    options = OptionsOfStage(db, record.stage);
  }

  void RequireSameJobAs(const FinishedShard& other) const {
    if (record.stage != other.record.stage || record.count != other.record.count) {
      Fail("{}: it is {}, but {} is {}", path.string(), DescribeShard(record), other.path.string(),
           DescribeShard(other.record));
    }
    for (const auto& [name, value] : options) {
      const auto theirs = other.options.find(name);
      if (theirs == other.options.end() || theirs->second == value) continue;
      Fail(R"({}: it was made with --{} "{}", but {} with "{}")", path.string(), name, value,
           other.path.string(), theirs->second);
    }
    if (record.work_hash == other.record.work_hash) return;
    Fail("{}: it and {} divide different {}; run the older one again", path.string(),
         other.path.string(),
         record.stage == kExtractStageName ? "sets of photos" : "rounds of pairs");
  }

  fs::path path;
  ShardRecord record;
  OptionValues options;
};

}  // namespace

Connection OpenNonShardDatabase(const fs::path& path, DatabaseAccess access) {
  Connection db = OpenDatabase(path, access);
  if (const std::optional<ShardRecord> shard = ReadShardRecord(db)) {
    db.Fail(fmt::format("it is {}; `tiepoint merge DATABASE SHARD...` makes a database of those",
                        DescribeShard(*shard)));
  }
  return db;
}

Connection OpenShardOutput(const fs::path& path, ShardRecord record) {
  Connection db = OpenDatabase(path, DatabaseAccess::kCreate);
  if (const std::optional<ShardRecord> stored = ReadShardRecord(db)) {
    if (DescribeShard(*stored) != DescribeShard(record))
      db.Fail(
          fmt::format("it holds {}; each shard needs a file of its own", DescribeShard(*stored)));
    record.work_hash = stored->work_hash;
  } else if (NextCameraId(db) > 1 || NextImageId(db) > 1) {
    db.Fail("it is a whole database; each shard needs a file of its own");
  }
  WriteShardRecord(db, record);
  return db;
}

ShardSet::ShardSet(std::span<const fs::path> paths) {
  if (paths.empty()) return;
  const FinishedShard first(paths.front());
  std::map<int, fs::path> by_index;
  for (const fs::path& path : paths) {
    const FinishedShard shard(path);
    shard.RequireSameJobAs(first);
    by_index.emplace(shard.record.index, path);
  }
  std::vector<std::string> missing;
  for (int index = 0; index < first.record.count && missing.size() < kMaxMissingShardsInMessage;
       ++index) {
    if (!by_index.contains(index))
      missing.push_back(fmt::format("{}/{}", index, first.record.count));
  }
  if (!missing.empty()) {
    Fail("{} shard(s) that belong with {} are missing: {}", first.record.count - by_index.size(),
         first.path.string(), fmt::join(missing, ", "));
  }
  stage_ = first.record.stage;
  options_ = first.options;
  for (auto& [index, path] : by_index) paths_.push_back(std::move(path));
}

}  // namespace tiepoint
