#include "pipeline/foreign/listed_matches.h"

#include "base/fail.h"
#include "base/name_list.h"
#include "pipeline/pairs/pair_store.h"

namespace tiepoint {

void StoreListedMatches(Job& job, const std::filesystem::path& file) {
  const std::vector<ImageId> ids = job.scene.ImagesWithFeatures();
  std::vector<std::string> names(ids.size());
  std::ranges::transform(ids, names.begin(),
                         [&](ImageId id) { return job.scene.images.at(id).name; });
  const NameIndex index(names, job.reader.Call(&ReadPhotoFolder));
  std::map<ImagePair, Matches> fresh;
  std::size_t listed = 0;
  const auto is_name = [&](std::string_view word) { return index.Find(word).has_value(); };
  ForEachListedPair(file, is_name, [&](ForeignPair pair) {
    ++listed;
    const auto id_of = [&](const std::string& name, std::uint32_t Match::* side) {
      const std::optional<std::size_t> place = index.Find(name);
      if (!place) Fail("{}: the database has no features for \"{}\"", pair.where, name);
      pair.RequireWithin(side, job.scene.MatchedImageOf(ids[*place]).keypoints);
      return ids[*place];
    };
    const ImageId first = id_of(pair.first, &Match::first);
    const ImageId second = id_of(pair.second, &Match::second);
    const auto stored = job.scene.pairs.find(ImagePair::Of(first, second));
    if (first == second || (stored != job.scene.pairs.end() &&
                            (stored->second.match_count || stored->second.inlier_count))) {
      return;
    }
    fresh.emplace(ImagePair::Of(first, second),
                  first < second ? std::move(pair.matches) : Reversed(std::move(pair.matches)));
  });
  if (fresh.size() < listed) {
    job.progress.Notice(
        fmt::format("passed over {} pair(s) that have matches already", listed - fresh.size()));
  }
  for (auto& [pair, matches] : fresh) StoreForeignMatches(job, pair, std::move(matches));
  job.done.pairs_imported = fresh.size();
}

}  // namespace tiepoint
