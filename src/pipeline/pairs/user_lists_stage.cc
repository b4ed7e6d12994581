#include "pipeline/pairs/user_lists_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace tiepoint {
namespace {

// Returns the names in natural order, so that a message does not depend on ids.
std::string NamesOfPair(const Catalog& catalog, ImagePair pair) {
  const auto [first, second] = std::minmax(catalog.images.at(pair.first).name,
                                           catalog.images.at(pair.second).name, NaturalLess);
  return fmt::format("{} and {}", first, second);
}

// The pairs of images that are left out stay in the result, since those may come back. A photo that
// was skipped has been reported, and its name is no typing error.
std::set<ImagePair> LookUpUserPairs(const ImageList& list, Store& store) {
  std::vector<ImageId> ids;
  std::vector<std::string> names;
  for (const auto& [id, image] : store.catalog().images) {
    ids.push_back(id);
    names.push_back(image.name);
  }
  const std::set<std::string> stored_names(names.begin(), names.end());
  for (const auto& [name, cause] : store.SkippedFiles()) {
    if (!stored_names.contains(name)) names.push_back(name);
  }
  std::set<ImagePair> pairs;
  for (const auto& [first, second] : list.PairsIfAny({names, store.PhotoFolder()})) {
    if (std::max(first, second) < ids.size()) pairs.insert(ImagePair::Of(ids[first], ids[second]));
  }
  return pairs;
}

// A stored path that named a pipe, such as /dev/stdin, would give another text the second time.
bool IsListFileThere(const std::filesystem::path& file) {
  std::error_code unreachable;
  return std::filesystem::is_regular_file(file, unreachable);
}

}  // namespace

UserPairListSource::UserPairListSource(std::string option, const std::filesystem::path& file,
                                       const OptionValues& given,
                                       std::optional<ImageList> in_memory)
    : option_(std::move(option)), file_(file), list_(std::move(in_memory)) {
  if (!list_ && !file.empty() && (given.contains(option_) || IsListFileThere(file)))
    list_.emplace(file);
}

UserPairList UserPairListSource::Resolve(const UserPairList& stored, Store& store,
                                         Progress& progress) const {
  if (!list_) {
    if (file_.empty()) return stored;
    if (stored.file_hash == 0)
      Fail("{0}: no such file; give --{1} again, or --reset {1}", title(), option_);
    progress.Notice(fmt::format("{} is gone, so the database's copy of it is used", title()));
    return stored;
  }
  const Hash file_hash = list_->HashOfText();
  try {
    return {LookUpUserPairs(*list_, store), file_hash};
  } catch (const Error& error) {
    if (file_hash == 0 || file_hash != stored.file_hash) throw;
    progress.Notice(fmt::format(
        "{}; the list is unchanged, so it still applies to the photos that it named before",
        error.what()));
    return stored;
  }
}

void UpdateUserPairLists(const UserPairListSources& sources, Store& store, Progress& progress) {
  const Catalog& catalog = store.catalog();
  UserPairLists lists{sources.excluded.Resolve(catalog.user_pair_lists.excluded, store, progress),
                      sources.kept.Resolve(catalog.user_pair_lists.kept, store, progress)};
  for (const ImagePair pair : lists.kept.pairs) {
    if (!lists.excluded.pairs.contains(pair)) continue;
    Fail("the pair of {} is both excluded by {} and kept by {}; take it out of one",
         NamesOfPair(catalog, pair), sources.excluded.title(), sources.kept.title());
  }
  store.PutUserPairLists(std::move(lists));
}

std::vector<ImagePair> KeptPairsToPlan(const Catalog& catalog) {
  std::vector<ImagePair> pairs;
  for (const ImagePair pair : catalog.user_pair_lists.kept.pairs) {
    if (!catalog.IsLeftOut(pair) && catalog.HasFeatures(pair)) pairs.push_back(pair);
  }
  return pairs;
}

std::size_t MarkExcludedPairs(Store& store) {
  const Catalog& catalog = store.catalog();
  std::size_t changed = 0;
  for (const auto& [pair, record] : catalog.pairs) {
    const bool is_listed = catalog.IsExcluded(pair);
    if (!record.IsVerified() || is_listed == (record.Verdict() == PairVerdict::kExcluded)) continue;
    store.SetVerdict(pair, is_listed ? PairVerdict::kExcluded : PairVerdict::kAccepted);
    ++changed;
  }
  return changed;
}

void WarnOfUnverifiedKeptPairs(const Catalog& catalog, Progress& progress) {
  std::vector<std::string> unverified;
  for (const ImagePair pair : KeptPairsToPlan(catalog)) {
    const auto found = catalog.pairs.find(pair);
    if (found == catalog.pairs.end() || !found->second.IsVerified())
      unverified.push_back(NamesOfPair(catalog, pair));
  }
  if (unverified.empty()) return;
  progress.Warning(
      fmt::format("{} pair(s) of --keep-pairs have no verified geometry to keep, such as {}; "
                  "`tiepoint info` with the two names says why",
                  unverified.size(), std::ranges::min(unverified, NaturalLess)));
}

std::vector<std::string> DescribeUnappliedUserPairLists(const ReadModel& database) {
  const Catalog& catalog = database.catalog();
  OptionValues options = database.StoredOptions();
  std::vector<std::string> sentences;
  for (const auto& [option, stored] :
       {std::pair(kExcludePairsOption, &catalog.user_pair_lists.excluded),
        std::pair(kKeepPairsOption, &catalog.user_pair_lists.kept)}) {
    const std::string& file = options[option];
    if (file.empty() || !IsListFileThere(file)) continue;
    if (ImageList(file).HashOfText() != stored->file_hash)
      sentences.push_back(fmt::format("{} has changed; `tiepoint match` applies it", file));
  }
  const auto published = std::ranges::count_if(catalog.pairs, [&](const auto& entry) {
    return catalog.IsExcluded(entry.first) && entry.second.IsPublished();
  });
  if (published > 0) {
    sentences.push_back(fmt::format(
        "{} excluded pair(s) are still published; `tiepoint match` withdraws them", published));
  }
  return sentences;
}

}  // namespace tiepoint
