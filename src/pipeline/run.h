#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>

#include "base/timeline.h"
#include "image/photo_folder.h"
#include "pipeline/device_choice.h"
#include "pipeline/overview.h"
#include "tiepoint/progress.h"

namespace tiepoint {

enum class Command : std::uint8_t {
  kRun,  // Extracts, then matches.
  kExtract,
  kMatch,   // Pairs, matches and verifies.
  kVerify,  // Verifies the stored matches again, whether or not that is out of date.
  kImport,  // Stores another program's features and matches, and verifies those.
  kMerge,   // Takes in shards, and plans what the next ones are to match.
};

struct ImportSource {
  std::filesystem::path folder;
  std::string format;
};

struct Shard {
  int index = 0;
  int count = 1;
};

constexpr int kMostThreads = 1024;

// For the stand-in for COLMAP; see colmap_ways.h.
struct ColmapWays {
  bool adds_photos = false;  // And leaves the other images, and their cameras, as they are.
  int transitive_iterations = 0;
  OptionValues defaults = {};             // For the options that are neither given nor stored.
  std::filesystem::path match_list = {};  // To import, in place of a source.
};

struct Request {
  Command command = Command::kRun;
  std::filesystem::path database;
  std::filesystem::path photos;  // A folder or a video, to run or extract; to import, if known.
  OptionValues options;          // Those left out keep their stored values.
  std::optional<std::filesystem::path> pair_list;
  bool recalibrate = false;     // Even the cameras whose calibration would stand.
  std::vector<Device> devices;  // Of one back end. Empty to choose one.
  int threads = 0;              // 0 for every core.
  ImportSource source = {};
  bool force = false;  // Replaces what other programs wrote or changed, where the job can redo it.
  bool prune = false;  // Removes the images whose photos are gone, and the pairs outside the rule.
  std::vector<std::string> reset = {};  // Options that go back to their defaults.
  std::size_t memory_bytes = 0;         // To plan for; 0 for all that the process may use.
  std::size_t gpu_memory_bytes = 0;     // For each GPU; 0 for all that it has.
  std::optional<Shard> shard = {};      // To extract into `database`, or to match into `output`.
  std::filesystem::path output = {};
  std::vector<std::filesystem::path> shards = {};  // To merge.
  ColmapWays colmap = {};
  // By the time that a request to stop returns, finished work is stored and the file is closed.
  std::stop_token stop = {};
};

// What one job did.
struct WorkDone {
  bool MadeResults() const {
    return images_extracted + images_imported + images_merged + pairs_merged + pairs_checked +
               view_graph_changes >
           0;
  }

  std::string device;  // Empty if none was needed.
  std::size_t images_extracted = 0;
  std::size_t images_renamed = 0;
  std::size_t images_pruned = 0;
  std::size_t pairs_pruned = 0;
  std::size_t images_imported = 0;
  std::size_t pairs_imported = 0;
  std::size_t images_merged = 0;
  std::size_t pairs_merged = 0;
  std::size_t pairs_pending = 0;  // That a merge leaves to the next shards.
  std::size_t pairs_matched = 0;
  std::size_t pairs_checked = 0;
  std::size_t view_graph_changes = 0;
  std::vector<SkippedFile> skipped;
  std::vector<SkippedFile> passed_links;
  std::vector<std::string> missing;  // Images that stay, although their photos are gone.
  std::size_t other_files = 0;
};

struct Summary {
  Overview overview;
  WorkDone work;
  std::vector<StageTime> stages;
  double seconds = 0;
  std::optional<Shard> shard = {};
};

// Does what is missing or out of date. If it throws, the database holds whole results only, and
// the same request goes on from there.
Summary Run(const Request& request, Progress& progress);

}  // namespace tiepoint
