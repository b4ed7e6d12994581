#include <algorithm>
#include <bit>
#include <mutex>

#include "gpu/runtime.h"
#include "matching/backends.h"
#include "matching/cuda_search.h"

namespace tiepoint {
namespace {

// These bound one launch, and with it the scratch memory: 36 bytes a row.
constexpr std::size_t kMostJobs = 1024;
constexpr std::size_t kMostRows = std::size_t{1} << 21;

struct CudaSet final : FeatureSet {
  gpu::DeviceBuffer<std::byte> memory;
  DeviceSet view{};
  std::size_t point_count = 0;
};

const CudaSet& AsCuda(const FeatureSet* set) { return dynamic_cast<const CudaSet&>(*set); }

// What one call works with.
struct Workspace {
  explicit Workspace(int device) : stream(device) {}

  gpu::Stream stream;
  std::vector<DeviceJob> host_jobs;
  gpu::DeviceBuffer<DeviceJob> jobs;
  gpu::DeviceBuffer<int> counts;
  gpu::DeviceBuffer<ScoredMatch> pending;
  gpu::DeviceBuffer<JobMatch> matches;
  std::vector<JobMatch> host_matches;
};

class CudaMatcher final : public Matcher {
 public:
  CudaMatcher(const MatchOptions& options, int device) : acceptance_(options), device_(device) {
    const Lease workspace = Borrow();
    const std::span<const std::int32_t> limits = acceptance_.runner_up_limits();
    workspace->stream.Copy(limits_.Reserve(limits.size()), limits.data(), limits.size());
    workspace->stream.Synchronize();
  }

  std::unique_ptr<FeatureSet> Load(std::span<const Descriptor> descriptors,
                                   std::span<const Point> points) override {
    auto set = std::make_unique<CudaSet>();
    set->point_count = points.size();
    if (descriptors.empty()) return set;
    if (!points.empty()) RequirePoints(descriptors.size(), points.size());

    const Lease workspace = Borrow();
    const gpu::Stream& stream = workspace->stream;
    const std::size_t padded = RoundUp<std::size_t>(descriptors.size(), kTileTargets);
    std::byte* memory = set->memory.Reserve(padded * (sizeof(Descriptor) + sizeof(Point)));
    auto* device_descriptors = reinterpret_cast<Descriptor*>(memory);
    auto* device_points = reinterpret_cast<Point*>(device_descriptors + padded);
    stream.Zero(memory, set->memory.capacity());
    stream.Copy(device_descriptors, descriptors.data(), descriptors.size());
    stream.Copy(device_points, points.data(), points.size());
    stream.Synchronize();
    set->view = {device_descriptors, device_points, static_cast<int>(descriptors.size())};
    return set;
  }

  std::vector<Matches> Match(std::span<const MatchJob> jobs) override {
    const Lease workspace = Borrow();
    std::vector<Matches> results;
    results.reserve(jobs.size());
    while (!jobs.empty()) {
      const std::size_t count = JobsInNextLaunch(jobs);
      Launch(jobs.first(count), *workspace);
      Collect(count, *workspace, results);
      jobs = jobs.subspan(count);
    }
    return results;
  }

 private:
  struct GiveBack {
    CudaMatcher* owner;
    void operator()(Workspace* workspace) const {
      const std::lock_guard lock(owner->mutex_);
      owner->idle_.emplace_back(workspace);
    }
  };
  using Lease = std::unique_ptr<Workspace, GiveBack>;

  Lease Borrow() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return {new Workspace(device_), {this}};
    }
    Lease workspace(idle_.back().release(), {this});
    idle_.pop_back();
    lock.unlock();
    workspace->stream.MakeDeviceCurrent();
    return workspace;
  }

  // Plain and guided jobs need different kernels.
  static std::size_t JobsInNextLaunch(std::span<const MatchJob> jobs) {
    std::size_t count = 0;
    std::size_t rows = 0;
    while (count < std::min(jobs.size(), kMostJobs) && rows < kMostRows &&
           (jobs[count].guide == nullptr) == (jobs[0].guide == nullptr)) {
      rows += AsCuda(jobs[count++].first).view.count;
    }
    return count;
  }

  void Launch(std::span<const MatchJob> jobs, Workspace& workspace) const {
    std::size_t rows = 0;
    int most_rows = 1;
    for (const MatchJob& job : jobs) {
      rows += AsCuda(job.first).view.count;
      most_rows = std::max(most_rows, AsCuda(job.first).view.count);
    }
    // Growing a buffer waits for the whole device, so grow in few steps.
    ScoredMatch* pending = workspace.pending.Reserve(std::bit_ceil(rows));
    workspace.host_jobs.clear();
    for (const MatchJob& job : jobs) {
      const CudaSet& first = AsCuda(job.first);
      const CudaSet& second = AsCuda(job.second);
      if (job.guide != nullptr) {
        RequirePoints(first.view.count, first.point_count);
        RequirePoints(second.view.count, second.point_count);
      }
      workspace.host_jobs.push_back(
          {first.view, second.view, pending, job.guide != nullptr ? *job.guide : Guide{}});
      pending += first.view.count;
    }

    int* counts = workspace.counts.Reserve(1 + kMostJobs);
    const DeviceBatch batch{.jobs = workspace.jobs.Reserve(kMostJobs),
                            .job_count = static_cast<int>(jobs.size()),
                            .most_rows = most_rows,
                            .guided = jobs[0].guide != nullptr,
                            .cross_check = acceptance_.cross_check(),
                            .runner_up_limits = limits_.data(),
                            .pending_counts = counts + 1,
                            .matches = workspace.matches.Reserve(std::bit_ceil(rows)),
                            .match_count = counts};
    workspace.stream.Copy(workspace.jobs.data(), workspace.host_jobs.data(), jobs.size());
    workspace.stream.Zero(counts, 1 + jobs.size());
    LaunchSearch(batch, workspace.stream.get());
  }

  void Collect(std::size_t job_count, Workspace& workspace, std::vector<Matches>& results) const {
    const gpu::Stream& stream = workspace.stream;
    int count = 0;
    stream.Synchronize();
    stream.Copy(&count, workspace.counts.data(), 1);
    stream.Synchronize();
    workspace.host_matches.resize(count);
    stream.Copy(workspace.host_matches.data(), workspace.matches.data(), count);
    stream.Synchronize();

    std::vector<std::vector<ScoredMatch>> by_job(job_count);
    for (const JobMatch& match : workspace.host_matches) by_job[match.job].push_back(match.scored);
    for (const std::vector<ScoredMatch>& matches : by_job) {
      results.push_back(acceptance_.Rank(matches));
    }
  }

  Acceptance acceptance_;
  int device_;
  gpu::DeviceBuffer<std::int32_t> limits_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace

std::unique_ptr<Matcher> MakeCudaMatcher(const MatchOptions& options, int device) {
  return std::make_unique<CudaMatcher>(options, device);
}

}  // namespace tiepoint
