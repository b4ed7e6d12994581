#include "pipeline/pairs/listed_pairs.h"

#include <algorithm>

namespace tiepoint {

std::vector<ImagePair> ResolvePairList(const ImageList& list, Store& store) {
  const Catalog& catalog = store.catalog();
  const std::vector<ImageId> ids = catalog.ImagesWithFeatures();
  std::vector<std::string> names = catalog.NamesOf(ids);
  // A photo that was skipped or left out has been reported, and its name is no typing error.
  std::set<std::string> absent;
  for (const auto& [name, cause] : store.SkippedFiles()) absent.insert(name);
  for (const auto& [id, image] : catalog.images) {
    if (image.left_out) absent.insert(image.name);
  }
  names.insert(names.end(), absent.begin(), absent.end());
  const std::filesystem::path photo_folder = store.PhotoFolder();
  std::vector<ImagePair> pairs;
  for (const auto& [first, second] : list.Pairs({names, photo_folder})) {
    if (std::max(first, second) < ids.size())
      pairs.push_back(ImagePair::Of(ids[first], ids[second]));
  }
  std::ranges::sort(pairs);
  return pairs;
}

}  // namespace tiepoint
