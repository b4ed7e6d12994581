// Clusters grow by single linkage on the number of shared tracks, up to a limit on their size
// (Kushal and Agarwal, "Visibility based preconditioning for bundle adjustment", 2012).

#include "multiview/adjustment/clusters.h"

#include <algorithm>

#include "base/disjoint_sets.h"

namespace tiepoint {
namespace {

// A dense Cholesky factor of this many images takes about as long as the rest of an iteration.
constexpr std::size_t kMaxImagesOfSingleCluster = 64;
constexpr std::size_t kMaxImagesPerCluster = 32;

std::vector<std::vector<std::size_t>> GroupCovisibleImages(const ReducedSystem& system) {
  struct Link {
    std::size_t image;
    Covisibility other;
  };
  std::vector<Link> links;
  std::vector<std::size_t> free_images;
  for (std::size_t image = 0; image < system.image_count(); ++image) {
    if (system.ColumnsOf(image).empty()) continue;
    free_images.push_back(image);
    for (const Covisibility& other : system.ColumnsOf(image).subspan(1))
      links.push_back({image, other});
  }
  if (free_images.size() <= kMaxImagesOfSingleCluster) return {free_images};

  std::ranges::stable_sort(links, std::greater(),
                           [](const Link& link) { return link.other.tracks; });
  DisjointSets sets(system.image_count());
  std::vector<std::size_t> sizes(system.image_count(), 1);
  for (const Link& link : links) {
    const std::size_t first = sets.Root(link.image);
    const std::size_t second = sets.Root(link.other.other_image);
    const std::size_t size = sizes[first] + sizes[second];
    if (size <= kMaxImagesPerCluster && sets.Join(first, second)) sizes[sets.Root(first)] = size;
  }
  std::vector<std::vector<std::size_t>> groups = sets.Sets();
  std::erase_if(groups, [&](const auto& group) { return system.ColumnsOf(group[0]).empty(); });
  return groups;
}

}  // namespace

ImageClusters::ImageClusters(const ReducedSystem& system)
    : images(GroupCovisibleImages(system)),
      unknowns(images.size()),
      cluster_of_image(system.image_count(), kNoCluster) {
  const BlockLayout& layout = system.layout();
  constexpr int kNotSeen = -2;
  cluster_of_unknown.assign(layout.unknown_count, kNotSeen);
  for (int cluster = 0; cluster < std::ssize(images); ++cluster) {
    for (const std::size_t image : images[cluster]) {
      cluster_of_image[image] = cluster;
      for (const int unknown : layout.UnknownsOf(image)) {
        if (unknown == BlockLayout::kHeld) continue;
        int& owner = cluster_of_unknown[unknown];
        owner = owner == kNotSeen || owner == cluster ? cluster : kNoCluster;
      }
    }
  }
  for (int unknown = 0; unknown < layout.unknown_count; ++unknown) {
    const int cluster = cluster_of_unknown[unknown];
    std::vector<int>& list = cluster == kNoCluster ? shared_unknowns : unknowns[cluster];
    position_of_unknown.push_back(static_cast<int>(list.size()));
    list.push_back(unknown);
  }
}

}  // namespace tiepoint
