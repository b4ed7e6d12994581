// What every back end shares: dividing a set into the parts that can match, and ranking.

#include "matching/matcher.h"

#include <array>

#include "base/fail.h"
#include "base/feature_types.h"
#include "matching/backends.h"

namespace tiepoint {
namespace {

// All of an image's SIFT features, or its SURF features with one sign of the Laplacian.
struct Part {
  std::uint32_t FeatureAt(std::uint32_t row) const { return members.empty() ? row : members[row]; }

  std::vector<std::uint32_t> members;  // Empty if it has them all.
  std::vector<Descriptor> mirrored;
  std::unique_ptr<SearchSet> loaded;  // Null if it has none.
};

struct PartedSet final : FeatureSet {
  Embedding embedding = Embedding::kPlain;
  std::size_t count = 0;
  std::array<Part, 2> parts;
  bool placed = false;
};

const PartedSet& Parted(const FeatureSet* set) { return dynamic_cast<const PartedSet&>(*set); }

void RequirePoints(std::size_t descriptors, std::size_t points) {
  if (points != descriptors) {
    Fail("guided matching needs a point for each of {} descriptors, but has {}", descriptors,
         points);
  }
}

// Calls `visit(first part, second part)` for the parts that can match.
template <class Visit>
void ForEachSearch(const MatchJob& job, const Visit& visit) {
  const PartedSet& first = Parted(job.first);
  const PartedSet& second = Parted(job.second);
  if (first.embedding != second.embedding) Fail("SIFT and SURF features cannot be matched");
  for (const PartedSet* set : {&first, &second}) {
    if (job.guide != nullptr && !set->placed) RequirePoints(set->count, 0);
  }
  for (std::size_t i = 0; i < first.parts.size(); ++i) {
    if (first.parts[i].loaded && second.parts[i].loaded) visit(first.parts[i], second.parts[i]);
  }
}

std::unique_ptr<MatchBackend> MakeBackend(const Acceptance& acceptance, Device device, int threads,
                                          InstructionSet set) {
  if (device.backend == Backend::kCpu) return MakeCpuBackend(acceptance, threads, set);
  if (device.backend == Backend::kOpenCl) return MakeOpenClBackend(acceptance, device.index);
#if TIEPOINT_HAS_CUDA
  return MakeCudaBackend(acceptance, device.index);
#else
  Fail("this build was made without the CUDA Toolkit");
#endif
}

class PartedMatcher final : public Matcher {
 public:
  PartedMatcher(const MatchOptions& options, Device device, int threads, InstructionSet set)
      : acceptance_(options), backend_(MakeBackend(acceptance_, device, threads, set)) {}

  bool CopiesDescriptors() const override { return backend_->CopiesDescriptors(); }

  std::unique_ptr<FeatureSet> Load(const Descriptors& descriptors) override {
    auto set = std::make_unique<PartedSet>();
    set->count = CountOf(descriptors);
    std::visit([&](const auto& rows) { LoadParts(rows, *set); }, descriptors);
    return set;
  }

  void SetPoints(FeatureSet& features, std::span<const Point> points) override {
    auto& set = dynamic_cast<PartedSet&>(features);
    RequirePoints(set.count, points.size());
    for (Part& part : set.parts) {
      std::vector<Point> own;
      own.reserve(part.members.size());
      for (const std::uint32_t member : part.members) own.push_back(points[member]);
      if (part.loaded) part.loaded->SetPoints(own.empty() ? points : own);
    }
    set.placed = true;
  }

  std::vector<Matches> Match(std::span<const MatchJob> jobs) override {
    std::vector<SearchJob> searches;
    for (const MatchJob& job : jobs) {
      ForEachSearch(job, [&](const Part& first, const Part& second) {
        searches.push_back(
            {first.loaded.get(), second.loaded.get(), Parted(job.first).embedding, job.guide});
      });
    }
    const std::vector<std::vector<ScoredMatch>> found = backend_->Search(searches);
    auto next = found.begin();
    std::vector<Matches> results;
    results.reserve(jobs.size());
    std::vector<ScoredMatch> joined;
    for (const MatchJob& job : jobs) {
      joined.clear();
      ForEachSearch(job, [&](const Part& first, const Part& second) {
        for (const auto& [rows, best, runner_up] : *next++) {
          joined.push_back(
              {{first.FeatureAt(rows.first), second.FeatureAt(rows.second)}, best, runner_up});
        }
      });
      results.push_back(acceptance_.Rank(joined, Parted(job.first).embedding));
    }
    return results;
  }

 private:
  void LoadParts(const std::vector<SiftDescriptor>& descriptors, PartedSet& set) const {
    if (!descriptors.empty()) set.parts[0].loaded = backend_->Load(descriptors);
  }

  void LoadParts(const std::vector<SurfDescriptor>& descriptors, PartedSet& set) const {
    set.embedding = Embedding::kMirrored;
    for (std::uint32_t i = 0; i < descriptors.size(); ++i) {
      Part& part = set.parts[descriptors[i].laplacian_sign > 0 ? 1 : 0];
      part.members.push_back(i);
      part.mirrored.push_back(Mirrored(descriptors[i]));
    }
    for (Part& part : set.parts) {
      if (!part.mirrored.empty()) part.loaded = backend_->Load(part.mirrored);
      if (CopiesDescriptors()) part.mirrored = std::vector<Descriptor>();
    }
  }

  Acceptance acceptance_;
  std::unique_ptr<MatchBackend> backend_;
};

}  // namespace

std::unique_ptr<Matcher> MakeMatcher(const MatchOptions& options, Device device, int threads,
                                     InstructionSet set) {
  return std::make_unique<PartedMatcher>(options, device, threads, set);
}

}  // namespace tiepoint
