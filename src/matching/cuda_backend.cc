// The CUDA back end keeps sets in device memory, gathers pairs into batches, and launches the
// kernels that cuda_search.h and cuda_guided_search.h describe.

#include <algorithm>

#include "base/object_pool.h"
#include "gpu/cuda.h"
#include "gpu/devices.h"
#include "matching/backends.h"
#include "matching/cuda_guided_search.h"
#include "matching/cuda_search.h"

namespace tiepoint {
namespace {

constexpr int kMaxImagePairsPerBatch = 256;
// A batch of several pairs has at most this many rows. Each takes 28 bytes of device memory, 17
// more once there has been a guided batch, and 16 of pinned memory.
constexpr int kMaxRowsPerBatch = 1 << 19;
// A batch of several pairs has at most this many dot products, because a GPU that drives a display
// is reset if it is busy for seconds.
constexpr double kMaxDotProductsPerBatch = 8e9;
// A query's targets are divided among at most this many blocks.
constexpr int kMaxBlocksPerQuery = 32;
// At most this many threads use the device at once.
constexpr int kMaxConcurrentCudaMatchers = 5;
// From this many dot products on, the host sleeps through a batch and leaves its core to others.
constexpr double kMinDotProductsForBlockingSync = 4e8;

// The stream and the scratch memory that one thread needs for a batch.
struct CudaMatchWorkspace {
  explicit CudaMatchWorkspace(int device) : stream(device) {}

  gpu::CudaStream stream;
  gpu::PinnedBuffer<DeviceDescriptorSetPair> host_pairs;
  gpu::DeviceBuffer<DeviceDescriptorSetPair> pairs;
  gpu::DeviceBuffer<TopTwoChunkMaxima> top_two_per_query;
  gpu::DeviceBuffer<ScoredMatch> matches_to_cross_check;
  gpu::DeviceBuffer<int> cross_check_count_per_pair;
  gpu::PinnedBuffer<ScoredMatch> results;
  gpu::PinnedBuffer<int> match_count_per_pair;

  // A guided batch uses these too.
  gpu::PinnedBuffer<DeviceGuidedPair> host_guided_pairs;
  gpu::DeviceBuffer<DeviceGuidedPair> guided_pairs;
  gpu::DeviceBuffer<AngleSortedFeature> sorted_features;
  gpu::DeviceBuffer<AngleBucketBounds> bucket_bounds;
};

// Lends workspaces to threads, and makes their device the borrower's current one.
class CudaMatchWorkspacePool {
 public:
  explicit CudaMatchWorkspacePool(int device) : device_(device) {}

  ObjectPool<CudaMatchWorkspace>::Lease Borrow() {
    auto workspace = pool_.Borrow([&] { return std::make_unique<CudaMatchWorkspace>(device_); });
    workspace->stream.MakeDeviceCurrent();
    return workspace;
  }

 private:
  int device_;
  ObjectPool<CudaMatchWorkspace> pool_{kMaxConcurrentCudaMatchers};
};

class CudaDescriptorSet final : public LoadedDescriptorSet {
 public:
  CudaDescriptorSet(CudaMatchWorkspacePool& workspaces, std::span<const Descriptor> descriptors)
      : workspaces_(workspaces) {
    const auto workspace = workspaces.Borrow();
    const gpu::CudaStream& stream = workspace->stream;
    const std::size_t padded = RoundUp<std::size_t>(descriptors.size(), kTargetsPerCudaTile);
    std::byte* memory =
        memory_.Reserve(padded * (sizeof(Descriptor) + sizeof(GuidedMatchingKeypoint)));
    auto* device_descriptors = reinterpret_cast<Descriptor*>(memory);
    stream.Zero(memory, memory_.capacity());
    stream.Copy(device_descriptors, descriptors.data(), descriptors.size());
    stream.Synchronize();
    view_ = {device_descriptors,
             reinterpret_cast<GuidedMatchingKeypoint*>(device_descriptors + padded),
             static_cast<int>(descriptors.size())};
  }

  void SetGuidedMatchingKeypoints(std::span<const GuidedMatchingKeypoint> points) override {
    const auto workspace = workspaces_.Borrow();
    workspace->stream.Copy(view_.points, points.data(), points.size());
    workspace->stream.Synchronize();
  }

  static const DeviceDescriptorSet& ViewOf(const LoadedDescriptorSet* set) {
    return dynamic_cast<const CudaDescriptorSet&>(*set).view_;
  }

 private:
  CudaMatchWorkspacePool& workspaces_;
  gpu::DeviceBuffer<std::byte> memory_;
  DeviceDescriptorSet view_{};
};

// The pairs that one launch takes. Either all of them are guided or none is, and they have one
// rule.
struct BatchPlan {
  // Takes as many of the first candidates as fit.
  explicit BatchPlan(std::span<const DescriptorSetPair> candidates)
      : is_guided(candidates[0].guide != nullptr), rule(candidates[0].rule) {
    for (const DescriptorSetPair& pair : candidates) {
      const DeviceDescriptorSet& first = CudaDescriptorSet::ViewOf(pair.first);
      const DeviceDescriptorSet& second = CudaDescriptorSet::ViewOf(pair.second);
      const int rows = is_guided
                           ? DeviceGuidedPair::RowsOf(first) + DeviceGuidedPair::RowsOf(second)
                           : first.count;
      const double products = static_cast<double>(first.count) * second.count;
      const bool too_large =
          row_count + rows > kMaxRowsPerBatch || product_count + products > kMaxDotProductsPerBatch;
      const bool full = pairs.size() == kMaxImagePairsPerBatch || (!pairs.empty() && too_large);
      if (full || (pair.guide != nullptr) != is_guided || pair.rule != rule) break;
      pairs.push_back({first, second, row_count, pair.embedding});
      row_count += rows;
      product_count += products;
      max_first_size = std::max(max_first_size, first.count);
      max_second_size = std::max(max_second_size, second.count);
    }
  }

  // Growing a buffer waits for the whole device, so each starts at the size of a full batch.
  std::size_t RowsToReserve() const { return std::max(row_count, kMaxRowsPerBatch); }

  bool is_guided;
  MatchRule rule;
  std::vector<DeviceDescriptorSetPair> pairs;
  int row_count = 0;
  double product_count = 0;
  int max_first_size = 0;
  int max_second_size = 0;
};

class CudaMatchingBackend final : public MatchingBackend {
 public:
  CudaMatchingBackend(const MatchAcceptance& acceptance, int device, SearchKernel search_kernel)
      : acceptance_(acceptance), workspaces_(device) {
    const auto workspace = workspaces_.Borrow();
    uses_tensor_cores_ = search_kernel == SearchKernel::kFastest &&
                         gpu::HasIntegerTensorCores(gpu::DescribeCudaDevice(device)) &&
                         HasMmaSearchKernel();
    has_hopper_search_ = uses_tensor_cores_ && TryPrepareHopperSearchKernel();
    multiprocessor_count_ = gpu::MultiprocessorCount(device);
    for (const MatchRule rule : kMatchRules) {
      const std::span<const std::int32_t> limits = acceptance_.runner_up_limit_by_best_dot(rule);
      workspace->stream.Copy(limits_by_rule_[static_cast<std::size_t>(rule)].Reserve(limits.size()),
                             limits.data(), limits.size());
    }
    workspace->stream.Synchronize();
  }

  bool CopiesDescriptors() const override { return true; }

  std::unique_ptr<LoadedDescriptorSet> Load(std::span<const Descriptor> descriptors) override {
    return std::make_unique<CudaDescriptorSet>(workspaces_, descriptors);
  }

  std::vector<std::vector<ScoredMatch>> Search(std::span<const DescriptorSetPair> pairs) override {
    std::vector<std::vector<ScoredMatch>> results;
    results.reserve(pairs.size());
    while (results.size() < pairs.size()) {
      std::ranges::move(SearchOneBatch(pairs.subspan(results.size())), std::back_inserter(results));
    }
    return results;
  }

 private:
  // Searches as many of the first pairs as fit in one batch, and returns their matches.
  std::vector<std::vector<ScoredMatch>> SearchOneBatch(std::span<const DescriptorSetPair> pairs) {
    const BatchPlan plan(pairs);
    const auto workspace = workspaces_.Borrow();
    const ScoredMatch* results = workspace->results.Reserve(plan.RowsToReserve());
    const int* match_counts = workspace->match_count_per_pair.Reserve(kMaxImagePairsPerBatch);
    workspace->matches_to_cross_check.Reserve(plan.RowsToReserve());
    workspace->cross_check_count_per_pair.Reserve(kMaxImagePairsPerBatch);
    if (plan.is_guided) {
      LaunchGuidedBatch(plan, pairs, *workspace);
    } else {
      LaunchPlainBatch(plan, *workspace);
    }
    if (plan.product_count < kMinDotProductsForBlockingSync) {
      workspace->stream.Synchronize();
    } else {
      workspace->stream.SleepUntilIdle();
    }

    std::vector<std::vector<ScoredMatch>> matches(plan.pairs.size());
    for (std::size_t i = 0; i < matches.size(); ++i) {
      const std::span found(results + plan.pairs[i].first_row, match_counts[i]);
      matches[i].assign(found.begin(), found.end());
      std::erase_if(matches[i], [](const ScoredMatch& match) { return match.best_dot == 0; });
    }
    return matches;
  }

  const std::int32_t* RunnerUpLimitsOf(MatchRule rule) const {
    return limits_by_rule_[static_cast<std::size_t>(rule)].data();
  }

  // `pairs` begins with those of the plan, and supplies their guides.
  void LaunchGuidedBatch(const BatchPlan& plan, std::span<const DescriptorSetPair> pairs,
                         CudaMatchWorkspace& workspace) const {
    const std::size_t count = plan.pairs.size();
    const std::size_t rows = plan.RowsToReserve();
    const DeviceGuidedBatch batch{
        .pairs = workspace.guided_pairs.Reserve(kMaxImagePairsPerBatch),
        .pair_count = static_cast<int>(count),
        .max_set_size = std::max(plan.max_first_size, plan.max_second_size),
        .cross_check = acceptance_.cross_check(plan.rule),
        .runner_up_limit_by_best_dot = RunnerUpLimitsOf(plan.rule),
        .sorted_features = workspace.sorted_features.Reserve(rows),
        .bucket_bounds = workspace.bucket_bounds.Reserve(rows / kFeaturesPerCudaBucket),
        .forward_matches = workspace.matches_to_cross_check.data(),
        .results = workspace.results.data(),
        .match_count_per_pair = workspace.cross_check_count_per_pair.data()};
    DeviceGuidedPair* staged = workspace.host_guided_pairs.Reserve(kMaxImagePairsPerBatch);
    for (std::size_t i = 0; i < count; ++i) staged[i] = {plan.pairs[i], *pairs[i].guide};
    workspace.stream.Copy(workspace.guided_pairs.data(), staged, count);
    LaunchGuidedSearch(batch, workspace.stream.get());
    workspace.stream.Copy(workspace.match_count_per_pair.data(), batch.match_count_per_pair, count);
  }

  void LaunchPlainBatch(const BatchPlan& plan, CudaMatchWorkspace& workspace) const {
    const std::size_t count = plan.pairs.size();
    const DeviceMatchBatch batch{
        .first_pair = plan.pairs[0],
        .pairs = workspace.pairs.Reserve(kMaxImagePairsPerBatch),
        .pair_count = static_cast<int>(count),
        .query_count = plan.row_count,
        .max_queries_per_pair = plan.max_first_size,
        .cross_check = acceptance_.cross_check(plan.rule),
        .runner_up_limit_by_best_dot = RunnerUpLimitsOf(plan.rule),
        .blocks_per_query = 1,
        .top_two_per_query = workspace.top_two_per_query.Reserve(plan.RowsToReserve()),
        .matches_to_cross_check = workspace.matches_to_cross_check.data(),
        .cross_check_count_per_pair = workspace.cross_check_count_per_pair.data(),
        .results = workspace.results.data(),
        .match_count_per_pair = workspace.match_count_per_pair.data()};
    if (count > 1) {
      DeviceDescriptorSetPair* staged = workspace.host_pairs.Reserve(kMaxImagePairsPerBatch);
      std::ranges::copy(plan.pairs, staged);
      workspace.stream.Copy(workspace.pairs.data(), staged, count);
    }
    LaunchSearchAndResolveKernels(batch, MatchDirection::kForward, plan.max_second_size, workspace);
    LaunchSearchAndResolveKernels(batch, MatchDirection::kReverse, plan.max_first_size, workspace);
  }

  // Starts the search in one direction, and the resolving of what it finds.
  void LaunchSearchAndResolveKernels(DeviceMatchBatch batch, MatchDirection direction,
                                     int max_targets, const CudaMatchWorkspace& workspace) const {
    const bool forward = direction == MatchDirection::kForward;
    // Only the device knows how many rows await the cross-check, but it is seldom over a quarter.
    const int rows = std::max(1, forward ? batch.query_count : batch.query_count / 4);
    const int blocks = DivideRoundingUp(rows, kQueriesPerCudaBlock);
    batch.blocks_per_query = std::max(
        1, std::min({multiprocessor_count_ * (has_hopper_search_ ? 1 : 2) / blocks,
                     kMaxBlocksPerQuery, DivideRoundingUp(max_targets, kTargetsPerCudaTile),
                     kMaxRowsPerBatch / std::max(1, batch.query_count)}));
    const auto launch_search = has_hopper_search_   ? LaunchHopperNeighbourSearch
                               : uses_tensor_cores_ ? LaunchMmaNeighbourSearch
                                                    : LaunchDp4aNeighbourSearch;
    if (forward || batch.cross_check) launch_search(batch, direction, workspace.stream.get());
    LaunchResolveMatchesKernel(batch, direction, workspace.stream.get());
  }

  const MatchAcceptance& acceptance_;
  CudaMatchWorkspacePool workspaces_;
  bool uses_tensor_cores_ = false;
  bool has_hopper_search_ = false;
  int multiprocessor_count_ = 0;
  std::array<gpu::DeviceBuffer<std::int32_t>, kMatchRules.size()> limits_by_rule_;
};

}  // namespace

std::unique_ptr<MatchingBackend> MakeCudaMatchingBackend(const MatchAcceptance& acceptance,
                                                         int device, SearchKernel search_kernel) {
  return std::make_unique<CudaMatchingBackend>(acceptance, device, search_kernel);
}

}  // namespace tiepoint
