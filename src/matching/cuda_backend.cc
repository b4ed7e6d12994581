#include <algorithm>

#include "base/pool.h"
#include "gpu/cuda.h"
#include "matching/backends.h"
#include "matching/cuda_search.h"

namespace tiepoint {
namespace {

// These bound a launch of several pairs. Its scratch memory is 28 bytes a row, and 16 more pinned.
constexpr int kMostJobs = 256;
constexpr int kUsualRows = 1 << 19;
constexpr double kUsualProducts = 8e9;  // A GPU that drives a display is reset if busy for seconds.
constexpr int kMostSplits = 32;
constexpr int kWorkspaces = 5;
// From this many products on, the host sleeps through a launch and leaves its core to others.
constexpr double kSleepyProducts = 4e8;

// What one call works with.
struct Workspace {
  explicit Workspace(int device) : stream(device) {}

  gpu::Stream stream;
  gpu::PinnedBuffer<DeviceJob> host_jobs;
  gpu::DeviceBuffer<DeviceJob> jobs;
  gpu::DeviceBuffer<TopTwo> found;
  gpu::DeviceBuffer<ScoredMatch> pending;
  gpu::DeviceBuffer<int> pending_counts;
  gpu::PinnedBuffer<ScoredMatch> results;
  gpu::PinnedBuffer<int> result_counts;
};

class Workspaces {
 public:
  explicit Workspaces(int device) : device_(device) {}

  Pool<Workspace>::Lease Borrow() {
    auto workspace = pool_.Borrow([&] { return std::make_unique<Workspace>(device_); });
    workspace->stream.MakeDeviceCurrent();
    return workspace;
  }

 private:
  int device_;
  Pool<Workspace> pool_{kWorkspaces};
};

class CudaSet final : public SearchSet {
 public:
  CudaSet(Workspaces& workspaces, std::span<const Descriptor> descriptors)
      : workspaces_(workspaces) {
    const auto workspace = workspaces.Borrow();
    const gpu::Stream& stream = workspace->stream;
    const std::size_t padded = RoundUp<std::size_t>(descriptors.size(), kTileTargets);
    std::byte* memory = memory_.Reserve(padded * (sizeof(Descriptor) + sizeof(Point)));
    auto* device_descriptors = reinterpret_cast<Descriptor*>(memory);
    stream.Zero(memory, memory_.capacity());
    stream.Copy(device_descriptors, descriptors.data(), descriptors.size());
    stream.Synchronize();
    view_ = {device_descriptors, reinterpret_cast<Point*>(device_descriptors + padded),
             static_cast<int>(descriptors.size())};
  }

  void SetPoints(std::span<const Point> points) override {
    const auto workspace = workspaces_.Borrow();
    workspace->stream.Copy(view_.points, points.data(), points.size());
    workspace->stream.Synchronize();
  }

  static const DeviceSet& ViewOf(const SearchSet* set) {
    return dynamic_cast<const CudaSet&>(*set).view_;
  }

 private:
  Workspaces& workspaces_;
  gpu::DeviceBuffer<std::byte> memory_;
  DeviceSet view_{};
};

class CudaBackend final : public MatchBackend {
 public:
  CudaBackend(const Acceptance& acceptance, int device)
      : acceptance_(acceptance), workspaces_(device) {
    const auto workspace = workspaces_.Borrow();
    hopper_ = PrepareHopperSearch();
    multiprocessors_ = gpu::MultiprocessorCount(device);
    const std::span<const std::int32_t> limits = acceptance_.runner_up_limits();
    workspace->stream.Copy(limits_.Reserve(limits.size()), limits.data(), limits.size());
    workspace->stream.Synchronize();
  }

  bool CopiesDescriptors() const override { return true; }

  std::unique_ptr<SearchSet> Load(std::span<const Descriptor> descriptors) override {
    return std::make_unique<CudaSet>(workspaces_, descriptors);
  }

  std::vector<std::vector<ScoredMatch>> Search(std::span<const SearchJob> jobs) override {
    std::vector<std::vector<ScoredMatch>> results;
    results.reserve(jobs.size());
    while (results.size() < jobs.size()) {
      std::ranges::move(SearchSome(jobs.subspan(results.size())), std::back_inserter(results));
    }
    return results;
  }

 private:
  // As many of the first jobs as one launch takes.
  std::vector<std::vector<ScoredMatch>> SearchSome(std::span<const SearchJob> jobs) {
    const auto workspace = workspaces_.Borrow();
    const DeviceBatch batch = Prepare(jobs, *workspace);
    const std::span<const DeviceJob> taken(workspace->host_jobs.data(), batch.job_count);
    double products = 0;
    int most_targets = 0;
    for (const DeviceJob& job : taken) {
      products += static_cast<double>(job.first.count) * job.second.count;
      most_targets = std::max(most_targets, job.second.count);
    }
    if (taken.size() > 1) {
      workspace->stream.Copy(workspace->jobs.data(), taken.data(), taken.size());
    }
    Launch(batch, Direction::kForward, most_targets, *workspace);
    Launch(batch, Direction::kReverse, batch.most_rows, *workspace);
    products < kSleepyProducts ? workspace->stream.Synchronize()
                               : workspace->stream.SleepUntilIdle();

    std::vector<std::vector<ScoredMatch>> matches(taken.size());
    for (std::size_t i = 0; i < taken.size(); ++i) {
      const std::span results(batch.results + taken[i].first_row, batch.result_counts[i]);
      matches[i].assign(results.begin(), results.end());
      std::erase_if(matches[i], [](const ScoredMatch& match) { return match.best == 0; });
    }
    return matches;
  }

  DeviceBatch Prepare(std::span<const SearchJob> jobs, Workspace& workspace) const {
    DeviceJob* taken = workspace.host_jobs.Reserve(kMostJobs);
    DeviceBatch batch{};
    batch.guided = jobs[0].guide != nullptr;
    double products = 0;
    for (const SearchJob& job : jobs) {
      const DeviceSet& first = CudaSet::ViewOf(job.first);
      const DeviceSet& second = CudaSet::ViewOf(job.second);
      products += static_cast<double>(first.count) * second.count;
      const bool too_large = batch.rows + first.count > kUsualRows || products > kUsualProducts;
      const bool full = batch.job_count == kMostJobs || (batch.job_count > 0 && too_large);
      if (full || (job.guide != nullptr) != batch.guided) break;
      taken[batch.job_count++] = {first, second, batch.rows, job.embedding,
                                  batch.guided ? *job.guide : Guide{}};
      batch.rows += first.count;
      batch.most_rows = std::max(batch.most_rows, first.count);
    }
    // Growing a buffer waits for the whole device, so they start at their usual size.
    const std::size_t rows = std::max(batch.rows, kUsualRows);
    batch.first_job = taken[0];
    batch.jobs = workspace.jobs.Reserve(kMostJobs);
    batch.cross_check = acceptance_.cross_check();
    batch.runner_up_limits = limits_.data();
    batch.found = workspace.found.Reserve(rows);
    batch.pending = workspace.pending.Reserve(rows);
    batch.pending_counts = workspace.pending_counts.Reserve(kMostJobs);
    batch.results = workspace.results.Reserve(rows);
    batch.result_counts = workspace.result_counts.Reserve(kMostJobs);
    return batch;
  }

  void Launch(DeviceBatch batch, Direction direction, int most_targets,
              const Workspace& workspace) const {
    const bool hopper = hopper_ && !batch.guided;
    const bool forward = direction == Direction::kForward;
    // Only the device knows how many rows await the cross-check; a quarter is many.
    const int rows = std::max(1, forward ? batch.rows : batch.rows / 4);
    const int blocks = DivideRoundingUp(rows, BlockRows(batch.guided));
    batch.splits = std::max(1, std::min({multiprocessors_ * (hopper ? 1 : 2) / blocks, kMostSplits,
                                         DivideRoundingUp(most_targets, kTileTargets),
                                         kUsualRows / std::max(1, batch.rows)}));
    if (forward || batch.cross_check) {
      (hopper ? LaunchHopperSearch : LaunchMmaSearch)(batch, direction, workspace.stream.get());
    }
    LaunchResolve(batch, direction, workspace.stream.get());
  }

  const Acceptance& acceptance_;
  Workspaces workspaces_;
  bool hopper_ = false;
  int multiprocessors_ = 0;
  gpu::DeviceBuffer<std::int32_t> limits_;
};

}  // namespace

std::unique_ptr<MatchBackend> MakeCudaBackend(const Acceptance& acceptance, int device) {
  return std::make_unique<CudaBackend>(acceptance, device);
}

}  // namespace tiepoint
