// The CUDA back end keeps sets in device memory, gathers pairs into batches, and launches the
// kernels that cuda_search.h describes.

#include <algorithm>

#include "base/pool.h"
#include "gpu/cuda.h"
#include "gpu/devices.h"
#include "matching/backends.h"
#include "matching/cuda_search.h"

namespace tiepoint {
namespace {

constexpr int kMaxImagePairsPerBatch = 256;
// A batch of several pairs has at most this many rows. Each takes 28 bytes of device memory, and 16
// of pinned memory.
constexpr int kMaxQueryDescriptorsPerBatch = 1 << 19;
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

class CudaMatchingBackend final : public MatchingBackend {
 public:
  CudaMatchingBackend(const MatchAcceptance& acceptance, int device, TensorCores tensor_cores)
      : acceptance_(acceptance), workspaces_(device) {
    const auto workspace = workspaces_.Borrow();
    uses_tensor_cores_ = tensor_cores == TensorCores::kUsedIfPresent &&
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
    const auto workspace = workspaces_.Borrow();
    const DeviceMatchBatch batch = MakeBatch(pairs, *workspace);
    const std::span<const DeviceDescriptorSetPair> taken(workspace->host_pairs.data(),
                                                         batch.pair_count);
    double products = 0;
    int max_targets = 0;
    for (const DeviceDescriptorSetPair& pair : taken) {
      products += static_cast<double>(pair.first.count) * pair.second.count;
      max_targets = std::max(max_targets, pair.second.count);
    }
    if (taken.size() > 1) {
      workspace->stream.Copy(workspace->pairs.data(), taken.data(), taken.size());
    }
    LaunchSearchAndResolveKernels(batch, MatchDirection::kForward, max_targets, *workspace);
    LaunchSearchAndResolveKernels(batch, MatchDirection::kReverse, batch.max_queries_per_pair,
                                  *workspace);
    if (products < kMinDotProductsForBlockingSync) {
      workspace->stream.Synchronize();
    } else {
      workspace->stream.SleepUntilIdle();
    }

    std::vector<std::vector<ScoredMatch>> matches(taken.size());
    for (std::size_t i = 0; i < taken.size(); ++i) {
      const std::span results(batch.results + taken[i].first_row, batch.match_count_per_pair[i]);
      matches[i].assign(results.begin(), results.end());
      std::erase_if(matches[i], [](const ScoredMatch& match) { return match.best_dot == 0; });
    }
    return matches;
  }

  // Returns a batch of as many of the first pairs as fit, and lists them in the workspace.
  DeviceMatchBatch MakeBatch(std::span<const DescriptorSetPair> pairs,
                             CudaMatchWorkspace& workspace) const {
    DeviceDescriptorSetPair* taken = workspace.host_pairs.Reserve(kMaxImagePairsPerBatch);
    DeviceMatchBatch batch{};
    batch.guided = pairs[0].guide != nullptr;
    const MatchRule rule = pairs[0].rule;
    double products = 0;
    for (const DescriptorSetPair& pair : pairs) {
      const DeviceDescriptorSet& first = CudaDescriptorSet::ViewOf(pair.first);
      const DeviceDescriptorSet& second = CudaDescriptorSet::ViewOf(pair.second);
      products += static_cast<double>(first.count) * second.count;
      const bool too_large = batch.query_count + first.count > kMaxQueryDescriptorsPerBatch ||
                             products > kMaxDotProductsPerBatch;
      const bool full =
          batch.pair_count == kMaxImagePairsPerBatch || (batch.pair_count > 0 && too_large);
      if (full || (pair.guide != nullptr) != batch.guided || pair.rule != rule) break;
      taken[batch.pair_count++] = {first, second, batch.query_count, pair.embedding,
                                   batch.guided ? *pair.guide : Guide{}};
      batch.query_count += first.count;
      batch.max_queries_per_pair = std::max(batch.max_queries_per_pair, first.count);
    }
    // Growing a buffer waits for the whole device, so each starts at the size of a full batch.
    const std::size_t rows = std::max(batch.query_count, kMaxQueryDescriptorsPerBatch);
    batch.first_pair = taken[0];
    batch.pairs = workspace.pairs.Reserve(kMaxImagePairsPerBatch);
    batch.cross_check = acceptance_.cross_check(rule);
    batch.runner_up_limit_by_best_dot = limits_by_rule_[static_cast<std::size_t>(rule)].data();
    batch.top_two_per_query = workspace.top_two_per_query.Reserve(rows);
    batch.matches_to_cross_check = workspace.matches_to_cross_check.Reserve(rows);
    batch.cross_check_count_per_pair =
        workspace.cross_check_count_per_pair.Reserve(kMaxImagePairsPerBatch);
    batch.results = workspace.results.Reserve(rows);
    batch.match_count_per_pair = workspace.match_count_per_pair.Reserve(kMaxImagePairsPerBatch);
    return batch;
  }

  // Starts the search in one direction, and the resolving of what it finds.
  void LaunchSearchAndResolveKernels(DeviceMatchBatch batch, MatchDirection direction,
                                     int max_targets, const CudaMatchWorkspace& workspace) const {
    const bool hopper = has_hopper_search_ && !batch.guided;
    const bool forward = direction == MatchDirection::kForward;
    // Only the device knows how many rows await the cross-check, but it is seldom over a quarter.
    const int rows = std::max(1, forward ? batch.query_count : batch.query_count / 4);
    const int blocks = DivideRoundingUp(rows, QueriesPerCudaBlock(batch.guided));
    batch.blocks_per_query =
        std::max(1, std::min({multiprocessor_count_ * (hopper ? 1 : 2) / blocks, kMaxBlocksPerQuery,
                              DivideRoundingUp(max_targets, kTargetsPerCudaTile),
                              kMaxQueryDescriptorsPerBatch / std::max(1, batch.query_count)}));
    const auto launch_search = hopper               ? LaunchHopperNeighbourSearch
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
                                                         int device, TensorCores tensor_cores) {
  return std::make_unique<CudaMatchingBackend>(acceptance, device, tensor_cores);
}

}  // namespace tiepoint
