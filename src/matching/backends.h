#pragma once

#include <memory>

#include "matching/matcher.h"

namespace tiepoint {

std::unique_ptr<Matcher> MakeCpuMatcher(const MatchOptions& options, int threads,
                                        InstructionSet set);
std::unique_ptr<Matcher> MakeCudaMatcher(const MatchOptions& options, int device);

// Throws unless a guided job's set has a point for each descriptor.
void RequirePoints(std::size_t descriptors, std::size_t points);

}  // namespace tiepoint
