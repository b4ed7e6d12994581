#pragma once

// The words for results, which are the same in text and in JSON.

#include <string_view>

#include "base/sparse_model.h"
#include "pipeline/info/inspect.h"
#include "tiepoint/localizer.h"

namespace tiepoint {

std::string_view DisplayNameOf(PairOutcome outcome);
std::string_view DisplayNameOf(PairKind kind);
std::string_view DisplayNameOf(UnplacedReason reason);
std::string_view DisplayNameOf(LocalizationOutcome outcome);

// Returns a clause that tells a user why an image has no pose.
std::string_view ExplanationOf(UnplacedReason reason);
std::string_view ExplanationOf(LocalizationOutcome outcome);

// Returns the pair's outcome in words, or how far it has come if it has none yet.
std::string_view StatusOf(const PairReport& pair);

}  // namespace tiepoint
