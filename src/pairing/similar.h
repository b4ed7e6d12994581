#pragma once

// Exact nearest neighbours among images' signatures. Every back end gives the same answer.

#include <array>
#include <compare>
#include <cstdint>
#include <numeric>
#include <span>
#include <stop_token>
#include <vector>

#include "base/cpu.h"
#include "tiepoint/device.h"

namespace tiepoint {

constexpr int kSignatureWords = 512;

// Images that look alike differ in few bits.
using Signature = std::array<std::uint32_t, kSignatureWords>;

struct Similar {
  std::uint32_t distance;
  std::uint32_t image;

  auto operator<=>(const Similar&) const = default;
};

// Nearest first, and then by index.
using Ranking = std::vector<Similar>;

struct SimilarQuery {
  // For each image, among all the others.
  SimilarQuery(std::size_t images, int most) : queries(images), places(images), count(most) {
    std::iota(queries.begin(), queries.end(), 0);
    std::iota(places.begin(), places.end(), 0);
    targets = queries;
  }

  std::vector<std::size_t> queries;
  std::vector<std::size_t> targets;  // Ascending.
  // A target competes only if its place is more than `gap` from the query's.
  std::vector<std::int64_t> places;
  std::int64_t gap = 0;
  int count;
};

struct SimilarSearch {
  Device device = {};  // Any but CUDA searches on the CPU.
  int threads = 1;
  InstructionSet set = BestInstructionSet();
  std::stop_token stop = {};
};

// A ranking for each query.
std::vector<Ranking> FindSimilar(std::span<const Signature> signatures, const SimilarQuery& query,
                                 const SimilarSearch& search);

}  // namespace tiepoint
