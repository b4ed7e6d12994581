#include "pipeline/foreign/listed_matches.h"

#include <algorithm>

#include "base/fail.h"
#include "base/name_list.h"
#include "export/readers/reader.h"
#include "store/oriented_pairs.h"

namespace tiepoint {

std::size_t ImportListedMatches(const std::filesystem::path& file, Store& store,
                                Progress& progress) {
  const Catalog& catalog = store.catalog();
  const std::vector<ImageId> ids = catalog.ImagesWithFeatures();
  const std::vector<std::string> names = catalog.NamesOf(ids);
  const ImageNameIndex name_index(names, store.PhotoFolder());
  std::map<ImagePair, Matches> new_matches;
  std::size_t listed = 0;
  const auto is_name = [&](std::string_view word) { return name_index.Find(word).has_value(); };
  ForEachPairInColmapMatchList(file, is_name, [&](ImportedPairMatches pair) {
    ++listed;
    const auto id_of = [&](const std::string& name, std::uint32_t Match::* side) {
      const std::optional<std::size_t> index = name_index.Find(name);
      if (!index) Fail("{}: the database has no features for \"{}\"", pair.location_in_file, name);
      pair.RequireFeatureIndicesBelow(side,
                                      catalog.images.at(ids[*index]).feature_count.value_or(0));
      return ids[*index];
    };
    const ImageId first = id_of(pair.first, &Match::first);
    const ImageId second = id_of(pair.second, &Match::second);
    const auto stored = catalog.pairs.find(ImagePair::Of(first, second));
    const bool has_results = stored != catalog.pairs.end() &&
                             (stored->second.match_count || stored->second.verified_inlier_count);
    if (first == second || has_results) return;
    new_matches.emplace(ImagePair::Of(first, second),
                        ReversedIfIdsDescend(std::move(pair.matches), first, second));
  });
  if (new_matches.size() < listed) {
    progress.Notice(
        fmt::format("ignored {} pair(s) that have matches already", listed - new_matches.size()));
  }
  for (auto& [pair, matches] : new_matches)
    store.PutMatches(pair.first, pair.second, {std::move(matches), std::nullopt});
  return new_matches.size();
}

}  // namespace tiepoint
