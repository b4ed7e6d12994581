#pragma once

// The commands of the program `tiepoint` as functions, with the same names, options and results.

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "tiepoint/api.h"
#include "tiepoint/image_view.h"
#include "tiepoint/model.h"
#include "tiepoint/options.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Options by their command-line names without the leading dashes, with their values as text:
// {{"max-features", "4096"}, {"guided", "false"}}. The value of "reset" is a list of option names
// with commas between them.
using NamedOptions = std::map<std::string, std::string, std::less<>>;

// Each of these returns one stage's default options, overridden by `options`. It throws an
// OptionError for an option that belongs to another stage, or to another feature type.
TIEPOINT_API FeatureOptions ParseFeatureOptions(const NamedOptions& options);
TIEPOINT_API MatchOptions ParseMatchOptions(const NamedOptions& options);
TIEPOINT_API VerifyOptions ParseVerifyOptions(const NamedOptions& options);

namespace job {

// The means to watch a job and to stop it.
struct Control {
  // If this is not null, it receives the job's progress and messages. It must outlive the call.
  Progress* progress = nullptr;
  // A stop request makes the job throw Interrupted. Its finished work is kept, and repeating the
  // call continues from there.
  std::stop_token stop = {};
};

// Lists in memory. Each takes the place of the file that the option of the same name gives.
struct Lists {
  std::optional<std::vector<std::string>> image_list = {};
  std::optional<std::vector<std::pair<std::string, std::string>>> pair_list = {};
  std::optional<std::vector<KnownPose>> poses = {};
  std::optional<std::vector<KnownPosition>> positions = {};
  // The database keeps these two for later jobs. An empty list clears the one that it has.
  std::optional<std::vector<std::pair<std::string, std::string>>> exclude_pairs = {};
  std::optional<std::vector<std::pair<std::string, std::string>>> keep_pairs = {};
};

// A source of learned features, which takes the place of SIFT. See docs/learned-features.md.
struct LearnedExtractor {
  // This names the network, its weights and its settings. Stored features are kept while it stays
  // the same, and those of two identities are never matched.
  std::string identity = {};
  // This gets each photo in 8-bit RGB, upright and shrunk to "max-image-size". It returns features
  // in that image's pixels, strongest first, with descriptors from QuantiseDescriptors(). It is
  // called on one of the job's threads, and what it throws ends the job.
  std::function<Features(const ImageView& image)> extract = {};
};

// The summary of a finished job.
struct Result {
  // A photo that could not be read, and the reason.
  struct Skipped {
    std::string name;
    std::string cause;
  };

  // These count the images and verified pairs of the whole database, not only this job's.
  std::size_t images = 0;
  std::size_t pairs_verified = 0;
  // An unreadable photo is listed here, and throws no exception.
  std::vector<Skipped> skipped;
  // This is the whole summary, as `--json` prints it.
  std::string json;
};

using Path = std::filesystem::path;

// Runs all stages on a folder of photos or a video, and creates the database if need be. Like every
// job, it does only what is missing or stale.
TIEPOINT_API Result Run(const Path& images, const Path& database, const NamedOptions& options = {},
                        const Control& control = {}, const Lists& lists = {},
                        const LearnedExtractor& extractor = {});
// Finds the features of a folder of photos or a video, and stores them in the database.
TIEPOINT_API Result Extract(const Path& images, const Path& database,
                            const NamedOptions& options = {}, const Control& control = {},
                            const Lists& lists = {}, const LearnedExtractor& extractor = {});
// Chooses pairs among the database's images, and matches and verifies them.
TIEPOINT_API Result Match(const Path& database, const NamedOptions& options = {},
                          const Control& control = {}, const Lists& lists = {});
// Verifies the stored raw matches again.
TIEPOINT_API Result Verify(const Path& database, const NamedOptions& options = {},
                           const Control& control = {}, const Lists& lists = {});
// Finds the camera poses and points, unless they are stored, and writes COLMAP's binary model to
// `out`/0. Run() does the same with the option "model". Result::json says what was placed.
TIEPOINT_API Result Align(const Path& database, const Path& out, const NamedOptions& options = {},
                          const Control& control = {}, const Lists& lists = {});
// Finds the pose of each photo in the stored model, and changes nothing. Result::json has the
// poses.
TIEPOINT_API Result Localize(const Path& database, const std::vector<Path>& photos,
                             const NamedOptions& options = {}, const Control& control = {});
// Copies the shards' results into the database, and plans the next round of pairs.
TIEPOINT_API Result Merge(const Path& database, const std::vector<Path>& shards,
                          const NamedOptions& options = {}, const Control& control = {},
                          const Lists& lists = {});
// Judges the model that the database gives, and writes the HTML report to the file `out` unless
// that is empty. Result::json holds the verdict.
TIEPOINT_API Result Report(const Path& database, const Path& out = {},
                           const NamedOptions& options = {}, const Control& control = {});

// Stores another program's features and raw matches from the folder `source`, and verifies the
// pairs. The option "format" is required.
TIEPOINT_API Result Import(const Path& source, const Path& database, const NamedOptions& options,
                           const Control& control = {}, const Lists& lists = {});
// Writes the features and verified matches to `out` for another tool. The option "format" is
// required.
TIEPOINT_API Result Export(const Path& database, const Path& out, const NamedOptions& options,
                           const Control& control = {});

// Returns JSON that describes the database or, given one name or two, that image or that pair.
TIEPOINT_API std::string Info(const Path& database, const std::vector<std::string>& names = {});
// Returns JSON that lists the usable devices, and says why CUDA or OpenCL has none.
TIEPOINT_API std::string Devices();

}  // namespace job
}  // namespace tiepoint
