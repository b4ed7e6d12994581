#include "pipeline/pairs/plan_notice.h"

#include <fmt/ranges.h>

#include <cmath>

namespace tiepoint {
namespace {

// Rounded from the benchmarks, on an H100 and on a core with AVX2.
constexpr double kCudaProductsPerSecond = 1e12;
constexpr double kOpenClProductsPerSecond = 1e10;
constexpr double kCoreProductsPerSecond = 1.3e9;
constexpr double kVerifyingSeconds = 1.5e-3;
constexpr double kGrowthByFollowUps = 2;

double SecondsPerPair(Job& job, std::size_t images) {
  double features = 0;
  for (const auto& [id, image] : job.scene.images) features += image.feature_count.value_or(0);
  const double products = std::pow(features / images, 2);
  const double verifying = kVerifyingSeconds / job.threads;
  const Backend backend = job.devices().front().device.backend;
  if (backend == Backend::kCpu) return verifying + products / kCoreProductsPerSecond / job.threads;
  const double rate = backend == Backend::kCuda ? kCudaProductsPerSecond : kOpenClProductsPerSecond;
  return std::max(verifying, products / rate / job.devices().size());
}

std::string Duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.0f} h", seconds / 3600);
}

}  // namespace

std::string DescribePlan(Job& job, const ChosenRules& rules, std::size_t images,
                         std::size_t due_pairs) {
  const bool grows = rules.needs().later_rounds;
  const double pairs = due_pairs * (grows ? kGrowthByFollowUps : 1);
  return fmt::format("pairing {} images ({}): {} pair(s) to match{}, roughly {} on this machine",
                     images, fmt::join(rules.Names(), ", "), due_pairs,
                     grows ? " and more in later rounds" : "",
                     Duration(pairs * SecondsPerPair(job, images)));
}

}  // namespace tiepoint
