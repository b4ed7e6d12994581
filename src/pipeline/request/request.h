#pragma once

// What a job is asked to do.

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "database/settings.h"
#include "pipeline/options/settings.h"
#include "tiepoint/device.h"
#include "tiepoint/jobs.h"

namespace tiepoint {

enum class Command : std::uint8_t {
  // This extracts, and then matches.
  kRun,
  kExtract,
  // This plans pairs, matches them and verifies them.
  kMatch,
  // This verifies the stored matches again, whether or not their geometry is stale.
  kVerify,
  // This stores another program's features and matches, and verifies those.
  kImport,
  // This takes in shards, and plans what the next ones are to match.
  kMerge,
};

// A folder of another program's files, and the name of their format.
struct ImportSource {
  std::filesystem::path folder;
  std::string format;
};

// One of `count` equal parts of a job, counting from 0.
struct Shard {
  int index = 0;
  int count = 1;
};

// Keeps only the shard's share of the items, which is a run of neighbours.
template <class Item>
void KeepItemsOfShard(std::vector<Item>& items, Shard shard) {
  const auto bound = [&](std::int64_t index) { return index * std::ssize(items) / shard.count; };
  const std::int64_t begin = bound(shard.index);
  items.erase(items.begin() + bound(shard.index + 1), items.end());
  items.erase(items.begin(), items.begin() + begin);
}

// The options with which the stand-in asks for what COLMAP's commands do and Tiepoint's own do not.
struct ColmapCliOptions {
  // With this the job adds its photos, and leaves the other images and their cameras as they are.
  bool adds_photos = false;
  int transitive_iterations = 0;
  // These values are for the options that are neither given nor stored.
  OptionValues defaults = {};
  // If this is set, an import takes its raw matches from this file and has no source.
  std::filesystem::path match_list = {};
  // If this is set, the new photos get the camera with this id.
  std::optional<std::int64_t> existing_camera = {};
  PositionPriorOptions positions = {};
};

struct JobRequest {
  bool HasPairList() const { return pair_list || lists.pair_list; }

  Command command = Command::kRun;
  std::filesystem::path database;
  // This is the folder or clip to extract. For an import it is the photo folder, if that is known.
  std::filesystem::path photos;
  // These are the stored options that were given. The others keep their stored values.
  OptionValues options;
  std::optional<std::filesystem::path> pair_list;
  // With this, even the cameras whose calibration is current are calibrated again.
  bool recalibrate = false;
  // These are of one back end. Without any, the job chooses one.
  std::vector<Device> devices;
  // This is 0 for every core.
  int threads = 0;
  ImportSource source = {};
  // With this the job replaces what other programs wrote or changed, where it can redo that.
  bool force = false;
  // With this the job removes the images whose photos are gone, and the pairs outside the rule.
  bool prune = false;
  // These stored options go back to their defaults.
  std::vector<std::string> reset = {};
  // This is the memory to plan for, or 0 for all that the process may use.
  std::size_t memory_bytes = 0;
  // This is the limit for each GPU, or 0 for all that it has.
  std::size_t gpu_memory_bytes = 0;
  // If this is set, the job extracts its share into `database`, or matches its share into `output`.
  std::optional<Shard> shard = {};
  std::filesystem::path output = {};
  // These are the files that `merge` takes in.
  std::vector<std::filesystem::path> shards = {};
  // If this is set, `run` goes on to align the images, and writes the model to this folder.
  std::filesystem::path model = {};
  job::Lists lists = {};
  job::LearnedExtractor extractor = {};
  ColmapCliOptions stand_in = {};
  // By the time that a request to stop returns, finished work is stored and the file is closed.
  std::stop_token stop = {};
};

// The arguments of the `align` command.
struct AlignRequest {
  std::filesystem::path database;
  // This is the folder that gets the model.
  std::filesystem::path out = {};
  // If this is set, it replaces the photo folder that the database names.
  std::optional<std::filesystem::path> photos = {};
  // This is 0 for every core.
  int threads = 0;
  // If this is true, the images are aligned again even if the database holds a current model.
  bool restart = false;
  // With this the model replaces one in `out` that was not written from this database.
  bool force = false;
  // If this is set, alignment keeps every camera's intrinsics fixed. Only the stand-in asks for
  // that.
  bool holds_cameras = false;
  // These are the stored options that were given, or reset to their defaults.
  OptionValues options = {};
  // If this is set, the model is moved to the positions in this file.
  std::optional<std::filesystem::path> positions = {};
  job::Lists lists = {};
  // A stop request removes the unfinished files before request_stop() returns.
  std::stop_token stop = {};
};

// The arguments of the `localize` command.
struct LocalizeRequest {
  std::filesystem::path database;
  // Each is a photo, or a folder of them.
  std::vector<std::filesystem::path> photos = {};
  // Of these, only the model and the parameters count.
  CameraOptions camera = {};
  std::vector<Device> devices = {};
  // This is 0 for every core.
  int threads = 0;
  std::stop_token stop = {};
};

}  // namespace tiepoint
