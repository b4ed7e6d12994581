#pragma once

// The commands of the program `tiepoint`, under the same names and with the same results.

#include <filesystem>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "tiepoint/api.h"
#include "tiepoint/options.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// As on the command line, less the dashes: {{"max-features", "4096"}, {"guided", "false"}}.
// "reset" takes names with commas between them.
using NamedOptions = std::map<std::string, std::string, std::less<>>;

// The defaults, overridden by `options`. One that belongs to another stage, or to another type of
// feature, is an OptionError.
TIEPOINT_API FeatureOptions ParseFeatureOptions(const NamedOptions& options);
TIEPOINT_API MatchOptions ParseMatchOptions(const NamedOptions& options);
TIEPOINT_API VerifyOptions ParseVerifyOptions(const NamedOptions& options);

namespace job {

struct Control {
  Progress* progress = nullptr;
  // Makes the job throw Interrupted. Finished work is kept, and the same call goes on from there.
  std::stop_token stop = {};
};

struct Result {
  struct Skipped {
    std::string name;
    std::string cause;
  };

  std::size_t images = 0;  // In the database, as are the pairs.
  std::size_t pairs_verified = 0;
  std::vector<Skipped> skipped;  // The photos that could not be read.
  std::string json;              // All that `--json` prints.
};

using Path = std::filesystem::path;

TIEPOINT_API Result Run(const Path& images, const Path& database, const NamedOptions& options = {},
                        const Control& control = {});
TIEPOINT_API Result Extract(const Path& images, const Path& database,
                            const NamedOptions& options = {}, const Control& control = {});
TIEPOINT_API Result Match(const Path& database, const NamedOptions& options = {},
                          const Control& control = {});
TIEPOINT_API Result Verify(const Path& database, const NamedOptions& options = {},
                           const Control& control = {});
TIEPOINT_API Result Merge(const Path& database, const std::vector<Path>& shards,
                          const NamedOptions& options = {}, const Control& control = {});
TIEPOINT_API Result Report(const Path& database, const Path& out, const NamedOptions& options = {},
                           const Control& control = {});

// These two need the option "format".
TIEPOINT_API Result Import(const Path& source, const Path& database, const NamedOptions& options,
                           const Control& control = {});
TIEPOINT_API Result Export(const Path& database, const Path& out, const NamedOptions& options,
                           const Control& control = {});

// These two return what `--json` prints. `names` are none, an image's or a pair's.
TIEPOINT_API std::string Info(const Path& database, const std::vector<std::string>& names = {});
TIEPOINT_API std::string Devices();

}  // namespace job
}  // namespace tiepoint
