#pragma once

#include <fmt/format.h>

#include <span>
#include <string_view>

#include "database/sqlite.h"
#include "tiepoint/features.h"

namespace tiepoint {

struct MatchedImage {
  std::string_view name;
  std::size_t keypoints;
};

// Another program may have changed an image's keypoints, and left its matches.
inline void RequireMatchedKeypoints(const Connection& db, std::span<const Match> matches,
                                    MatchedImage first, MatchedImage second) {
  for (const Match& match : matches) {
    if (match.first < first.keypoints && match.second < second.keypoints) continue;
    db.Fail(fmt::format("the matches of {} and {} refer to keypoints that are not there",
                        first.name, second.name));
  }
}

}  // namespace tiepoint
