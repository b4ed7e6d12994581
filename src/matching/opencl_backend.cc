// The OpenCL back end keeps sets in device memory, and searches a batch of pairs with one list of
// tasks for each direction. The host applies the thresholds between the two.

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/object_pool.h"
#include "matching/opencl_batch.h"
#include "matching/opencl_dot.h"
#include "matching/two_pass.h"

namespace tiepoint {
namespace {

// At most this many threads use the device at once.
constexpr int kMaxConcurrentOpenClMatchers = 4;
// One launch compares about this many pairs of descriptors at most, because a GPU that drives a
// display is reset if it is busy for seconds.
constexpr std::int64_t kMaxDotProductsPerLaunch = 600'000'000;

// The plain kernel's tiling is written for these sizes, and both write the neighbours as three
// integers.
static_assert(kClQueriesPerPlainGroup == 64 && kClMatcherWorkGroupSize == 128 &&
              sizeof(TwoNearestTargets) == 12);

// The queue and the scratch memory with which one thread searches a batch.
class OpenClMatchWorkspace {
 public:
  explicit OpenClMatchWorkspace(const opencl::OpenClProgram& program)
      : queue_(program),
        plain_kernel_(program, "FindNearest"),
        guided_kernel_(program, "FindNearestInBand") {}

  const opencl::OpenClQueue& queue() const { return queue_; }

  // Gives the device all that the searches of a batch read, in both directions.
  void Stage(const OpenClBatch& batch) {
    Upload(batch.guide_arrays().band_terms, band_terms_);
    Upload(batch.guide_arrays().transferred_bearings, transferred_bearings_);
    Upload(batch.guide_arrays().second_points, second_points_);
    Reserve(descriptors_, batch.descriptor_count());
    for (const auto& [set, first_descriptor] : batch.sets())
      queue_.Copy(set->descriptors, set->count, descriptors_, first_descriptor);
  }

  // Returns the two nearest targets of each row of a plan for the staged batch. The next call
  // overwrites them.
  std::span<const TwoNearestTargets> FindNearest(const OpenClBatch& batch, MatchDirection direction,
                                                 const OpenClSearchPlan& plan) {
    Upload(plan.tasks, tasks_);
    Upload(plan.query_of_row, query_of_row_);
    Reserve(nearest_, plan.query_of_row.size());
    for (int first = 0, end = 0; first < std::ssize(plan.tasks); first = end) {
      for (std::int64_t products = 0;
           end < std::ssize(plan.tasks) && products < kMaxDotProductsPerLaunch; ++end)
        products += std::int64_t{plan.tasks[end].row_count} * plan.tasks[end].targets.count;
      const auto launch = [&](const opencl::OpenClKernel& kernel, const auto&... arguments) {
        queue_.Launch(kernel, {end - first, 1}, kClMatcherWorkGroupSize, tasks_, first,
                      descriptors_, query_of_row_, nearest_, arguments...);
      };
      if (batch.guided()) {
        launch(guided_kernel_, direction == MatchDirection::kForward ? 1 : 0, band_terms_,
               transferred_bearings_, second_points_);
      } else {
        launch(plain_kernel_);
      }
    }
    host_nearest_.resize(std::max(host_nearest_.size(), plan.query_of_row.size()));
    const std::span found(host_nearest_.data(), plan.query_of_row.size());
    queue_.Download(nearest_, found);
    return found;
  }

 private:
  // Freeing a buffer may wait for the whole device, so each grows in large steps.
  template <class T>
  void Reserve(opencl::OpenClBuffer<T>& buffer, std::size_t count) const {
    if (count > 0) queue_.Reserve(buffer, std::bit_ceil(count));
  }

  template <class T>
  void Upload(const std::vector<T>& values, opencl::OpenClBuffer<T>& buffer) const {
    Reserve(buffer, values.size());
    queue_.Upload<T>(values, buffer);
  }

  opencl::OpenClQueue queue_;
  opencl::OpenClKernel plain_kernel_;
  opencl::OpenClKernel guided_kernel_;
  opencl::OpenClBuffer<Descriptor> descriptors_;
  opencl::OpenClBuffer<EpipolarBandTerms> band_terms_;
  opencl::OpenClBuffer<Float3> transferred_bearings_;
  opencl::OpenClBuffer<GuidedMatchingKeypoint> second_points_;
  opencl::OpenClBuffer<OpenClSearchTask> tasks_;
  opencl::OpenClBuffer<std::uint32_t> query_of_row_;
  opencl::OpenClBuffer<TwoNearestTargets> nearest_;
  std::vector<TwoNearestTargets> host_nearest_;
};

// Returns the plan that searches from every feature of each pair's first set.
OpenClSearchPlan PlanForwardSearch(const OpenClBatch& batch) {
  OpenClSearchPlan plan;
  std::vector<std::uint32_t> queries;
  for (std::size_t i = 0; i < batch.pairs().size(); ++i) {
    queries.resize(batch.FirstSetSize(i));
    std::iota(queries.begin(), queries.end(), 0);
    batch.AppendQueries(i, MatchDirection::kForward, queries, plan);
  }
  return plan;
}

class OpenClMatchingBackend final : public MatchingBackend {
 public:
  OpenClMatchingBackend(const MatchAcceptance& acceptance, const opencl::OpenClProgram& program)
      : acceptance_(acceptance), program_(program) {}

  std::unique_ptr<LoadedDescriptorSet> Load(std::span<const Descriptor> descriptors) override {
    auto set = std::make_unique<OpenClDescriptorSet>();
    Borrow()->queue().Upload(descriptors, set->descriptors);
    set->count = static_cast<int>(descriptors.size());
    return set;
  }

  std::vector<std::vector<ScoredMatch>> Search(std::span<const DescriptorSetPair> pairs) override {
    std::vector<std::vector<ScoredMatch>> matches(pairs.size());
    for (std::size_t done = 0; done < pairs.size();) {
      const OpenClBatch batch(pairs.subspan(done));
      SearchOneBatch(batch, std::span(matches).subspan(done, batch.pairs().size()));
      done += batch.pairs().size();
    }
    return matches;
  }

 private:
  ObjectPool<OpenClMatchWorkspace>::Lease Borrow() {
    return workspaces_.Borrow([&] { return std::make_unique<OpenClMatchWorkspace>(program_); });
  }

  // Fills `matches` with those of each pair of the batch.
  void SearchOneBatch(const OpenClBatch& batch, std::span<std::vector<ScoredMatch>> matches) {
    const std::span<const DescriptorSetPair> pairs = batch.pairs();
    const OpenClSearchPlan forward = PlanForwardSearch(batch);
    const auto workspace = Borrow();
    workspace->Stage(batch);
    std::span<const TwoNearestTargets> found =
        workspace->FindNearest(batch, MatchDirection::kForward, forward);
    OpenClSearchPlan reverse;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      matches[i] = MatchesThatPass(acceptance_, pairs[i], found.first(batch.FirstSetSize(i)));
      found = found.subspan(batch.FirstSetSize(i));
      if (acceptance_.cross_check(pairs[i].rule))
        batch.AppendQueries(i, MatchDirection::kReverse, ChosenTargetsOf(matches[i]), reverse);
    }

    found = workspace->FindNearest(batch, MatchDirection::kReverse, reverse);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (!acceptance_.cross_check(pairs[i].rule)) continue;
      const std::size_t count = matches[i].size();
      matches[i] = MutualMatches(acceptance_, pairs[i], matches[i], found.first(count));
      found = found.subspan(count);
    }
  }

  const MatchAcceptance& acceptance_;
  const opencl::OpenClProgram& program_;
  ObjectPool<OpenClMatchWorkspace> workspaces_{kMaxConcurrentOpenClMatchers};
};

}  // namespace

std::unique_ptr<MatchingBackend> MakeOpenClMatchingBackend(const MatchAcceptance& acceptance,
                                                           int device, SearchKernel search_kernel) {
  std::vector<std::string> options;
  if (search_kernel == SearchKernel::kFastest)
    options = PackedDotCompilerOptions(opencl::OpenClDeviceAt(device));
  return std::make_unique<OpenClMatchingBackend>(acceptance,
                                                 CompileOpenClSearches(device, options));
}

}  // namespace tiepoint
