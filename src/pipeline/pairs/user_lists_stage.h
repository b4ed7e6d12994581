#pragma once

// The user's last word on pairs: the lists of --exclude-pairs and --keep-pairs in, the database's
// copy of them and the verdicts on excluded pairs out.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/name_list.h"
#include "pipeline/options/settings.h"
#include "store/read_model.h"
#include "store/store.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Where one of the two lists comes from in this job.
class UserPairListSource {
 public:
  // Makes a source that leaves the database's copy as it is.
  UserPairListSource() = default;

  // Reads `file`, unless the list is in memory or the path is empty. A missing file is an error if
  // `given` has the option, and so this job named the file.
  UserPairListSource(std::string option, const std::filesystem::path& file,
                     const OptionValues& given, std::optional<ImageList> in_memory);

  // Looks up the names, and throws if one is unknown. It returns the copy `stored` if there is no
  // list to read, or if the file is as it was and only its photos have been renamed or removed.
  UserPairList Resolve(const UserPairList& stored, Store& store, Progress& progress) const;

  // Returns the file's path, or else the option's name, for messages.
  std::string title() const { return file_.empty() ? option_ : file_.string(); }

 private:
  std::string option_;
  std::filesystem::path file_;
  std::optional<ImageList> list_;
};

struct UserPairListSources {
  UserPairListSource excluded = {};
  UserPairListSource kept = {};
};

// Updates the database's copy of both lists. Throws, and changes neither, if a name is unknown or
// a pair is in both.
void UpdateUserPairLists(const UserPairListSources& sources, Store& store, Progress& progress);

// Returns the sorted kept pairs whose images can be matched, which join the plan.
std::vector<ImagePair> KeptPairsToPlan(const Catalog& catalog);

// Gives the verdict kExcluded to every verified pair that is listed, whoever verified it, and
// takes it from all others. Returns how many verdicts have changed.
std::size_t MarkExcludedPairs(Store& store);

// Warns of the kept pairs that have no verified geometry, and so cannot be used.
void WarnOfUnverifiedKeptPairs(const Catalog& catalog, Progress& progress);

// Returns a sentence for each way in which the database lags behind the lists.
std::vector<std::string> DescribeUnappliedUserPairLists(const ReadModel& database);

}  // namespace tiepoint
