#pragma once

// The database's copy of the pairs that the user excludes or keeps. It refers to images by id, so
// it follows a photo that is renamed.

#include <set>
#include <string_view>

#include "database/pairs.h"

namespace tiepoint {

// Each list is stored under the name of its option.
constexpr const char* kExcludePairsOption = "exclude-pairs";
constexpr const char* kKeepPairsOption = "keep-pairs";

struct UserPairList {
  bool operator==(const UserPairList&) const = default;

  // These need not be planned.
  std::set<ImagePair> pairs = {};
  // This is the hash of the text that the pairs were read from, or 0 if they came from no file.
  Hash file_hash = 0;
};

// No pair is in both lists.
struct UserPairLists {
  bool operator==(const UserPairLists&) const = default;

  UserPairList excluded = {};
  UserPairList kept = {};
};

// Returns both lists, without the pairs of images that have been removed.
UserPairLists ReadUserPairLists(Connection& db);

// Replaces the list of one of the two options.
void WriteUserPairList(Connection& db, std::string_view option, const UserPairList& list);

}  // namespace tiepoint
