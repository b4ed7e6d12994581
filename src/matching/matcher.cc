// The exact matcher does here what all its back ends share. It embeds an image's descriptors,
// divides them into partitions that can match, has the back end search each pair of partitions, and
// ranks the matches.

#include "matching/matcher.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/feature_types.h"
#include "matching/backends.h"

namespace tiepoint {
namespace {

static_assert(std::ranges::all_of(kFeatureTypes, HasEmbeddableDescriptors),
              "A feature type needs an embedding of its own.");

// The features of an image that have one sign or, if their type has no signs, all of them.
struct SameSignFeatures {
  std::uint32_t FeatureAt(std::uint32_t row) const {
    return feature_index_by_row.empty() ? row : feature_index_by_row[row];
  }

  // The index in the image of each row's feature. It is empty if the descriptors are used in place.
  std::vector<std::uint32_t> feature_index_by_row;
  // The embedded descriptors, for a back end that does not copy them.
  std::vector<Descriptor> rows;
  // The back end's view of the rows, or null if there are none.
  std::unique_ptr<LoadedDescriptorSet> loaded_set;
};

struct SignPartitionedImage final : LoadedImage {
  DescriptorEmbedding embedding() const { return EmbeddingOf(LayoutOf(type)); }

  FeatureType type{};
  std::size_t feature_count = 0;
  std::array<SameSignFeatures, 2> partitions;
  bool has_guide_points = false;
};

const SignPartitionedImage& AsPartitioned(const LoadedImage* image) {
  return dynamic_cast<const SignPartitionedImage&>(*image);
}

// Returns whether a back end can search such descriptors as they lie in memory.
bool IsSearchableInPlace(const DescriptorLayout& layout) {
  return EmbeddingOf(layout) == DescriptorEmbedding::kUnsignedAsStored && !layout.has_sign;
}

void RequirePointPerDescriptor(std::size_t descriptors, std::size_t points) {
  if (points != descriptors) {
    Fail("guided matching needs a point for each of {} descriptors, but has {}", descriptors,
         points);
  }
}

// Calls `visit(first, second)` for each two partitions of a pair's images that can match.
template <class Visit>
void ForEachSameSignPartitionPair(const LoadedImagePair& pair, const Visit& visit) {
  const SignPartitionedImage& first = AsPartitioned(pair.first);
  const SignPartitionedImage& second = AsPartitioned(pair.second);
  if (first.type != second.type) {
    Fail("{} and {} features cannot be matched", Name(first.type), Name(second.type));
  }
  for (const SignPartitionedImage* image : {&first, &second}) {
    if (pair.guide != nullptr && !image->has_guide_points)
      RequirePointPerDescriptor(image->feature_count, 0);
  }
  for (std::size_t i = 0; i < first.partitions.size(); ++i) {
    if (first.partitions[i].loaded_set && second.partitions[i].loaded_set) {
      visit(first.partitions[i], second.partitions[i]);
    }
  }
}

std::unique_ptr<MatchingBackend> MakeMatchingBackend(const MatchAcceptance& acceptance,
                                                     Device device, int threads,
                                                     InstructionSet instructions,
                                                     SearchKernel search_kernel) {
  if (device.backend == Backend::kCpu)
    return MakeCpuMatchingBackend(acceptance, threads, instructions);
  if (device.backend == Backend::kOpenCl)
    return MakeOpenClMatchingBackend(acceptance, device.index, search_kernel);
#if TIEPOINT_HAS_CUDA
  return MakeCudaMatchingBackend(acceptance, device.index, search_kernel);
#else
  Fail("this build was made without CUDA");
#endif
}

class ExactMatcher final : public Matcher {
 public:
  ExactMatcher(const MatchOptions& options, Device device, int threads, InstructionSet instructions,
               SearchKernel search_kernel)
      : acceptance_(options),
        backend_(MakeMatchingBackend(acceptance_, device, threads, instructions, search_kernel)) {}

  bool CopiesDescriptors() const override { return backend_->CopiesDescriptors(); }

  std::unique_ptr<LoadedImage> Load(const Descriptors& descriptors) override {
    auto image = std::make_unique<SignPartitionedImage>();
    image->type = descriptors.type();
    image->feature_count = descriptors.size();
    if (!IsSearchableInPlace(descriptors.layout())) {
      LoadEmbedded(descriptors, *image);
    } else if (!descriptors.empty()) {
      const auto* rows = reinterpret_cast<const Descriptor*>(descriptors.bytes().data());
      image->partitions[0].loaded_set = backend_->Load({rows, descriptors.size()});
    }
    return image;
  }

  void SetGuidedMatchingKeypoints(LoadedImage& loaded,
                                  std::span<const GuidedMatchingKeypoint> points) override {
    auto& image = dynamic_cast<SignPartitionedImage&>(loaded);
    RequirePointPerDescriptor(image.feature_count, points.size());
    for (SameSignFeatures& partition : image.partitions) {
      if (!partition.loaded_set) continue;
      std::vector<GuidedMatchingKeypoint> selected;
      selected.reserve(partition.feature_index_by_row.size());
      for (const std::uint32_t feature : partition.feature_index_by_row)
        selected.push_back(points[feature]);
      partition.loaded_set->SetGuidedMatchingKeypoints(selected.empty() ? points : selected);
    }
    image.has_guide_points = true;
  }

  std::vector<Matches> Match(std::span<const LoadedImagePair> pairs) override {
    std::vector<DescriptorSetPair> searches;
    for (const LoadedImagePair& pair : pairs) {
      ForEachSameSignPartitionPair(
          pair, [&](const SameSignFeatures& first, const SameSignFeatures& second) {
            searches.push_back({first.loaded_set.get(), second.loaded_set.get(),
                                AsPartitioned(pair.first).embedding(), pair.guide, pair.rule});
          });
    }
    const std::vector<std::vector<ScoredMatch>> found = backend_->Search(searches);
    auto next = found.begin();
    std::vector<Matches> results;
    results.reserve(pairs.size());
    std::vector<ScoredMatch> joined;
    for (const LoadedImagePair& pair : pairs) {
      joined.clear();
      ForEachSameSignPartitionPair(
          pair, [&](const SameSignFeatures& first, const SameSignFeatures& second) {
            for (const auto& [rows, best_dot, runner_up_dot] : *next++) {
              joined.push_back({{first.FeatureAt(rows.first), second.FeatureAt(rows.second)},
                                best_dot,
                                runner_up_dot});
            }
          });
      results.push_back(acceptance_.Rank(joined, AsPartitioned(pair.first).embedding()));
    }
    return results;
  }

 private:
  // Loads descriptors that must be embedded or divided by their signs first.
  void LoadEmbedded(const Descriptors& descriptors, SignPartitionedImage& image) const {
    const bool has_sign = descriptors.layout().has_sign;
    const DescriptorEmbedding embedding = image.embedding();
    for (std::uint32_t i = 0; i < image.feature_count; ++i) {
      const std::span<const std::uint8_t> bytes = descriptors.row(i);
      const bool is_positive = has_sign && static_cast<std::int8_t>(bytes.back()) > 0;
      SameSignFeatures& partition = image.partitions[is_positive ? 1 : 0];
      partition.feature_index_by_row.push_back(i);
      partition.rows.push_back(EmbedDescriptor(embedding, bytes));
    }
    for (SameSignFeatures& partition : image.partitions) {
      if (!partition.rows.empty()) partition.loaded_set = backend_->Load(partition.rows);
      if (CopiesDescriptors()) partition.rows = std::vector<Descriptor>();
    }
  }

  MatchAcceptance acceptance_;
  std::unique_ptr<MatchingBackend> backend_;
};

}  // namespace

std::unique_ptr<Matcher> MakeMatcher(const MatchOptions& options, Device device, int threads,
                                     InstructionSet instructions, SearchKernel search_kernel) {
  return std::make_unique<ExactMatcher>(options, device, threads, instructions, search_kernel);
}

std::size_t LoadedBytesPerFeature(FeatureType type) {
  const DescriptorLayout& layout = LayoutOf(type);
  const std::size_t embedded = sizeof(Descriptor) + sizeof(std::uint32_t);
  return layout.row_bytes() + sizeof(GuidedMatchingKeypoint) +
         (IsSearchableInPlace(layout) ? 0 : embedded);
}

}  // namespace tiepoint
