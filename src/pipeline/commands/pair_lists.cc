#include "pipeline/commands/pair_lists.h"

namespace tiepoint {
namespace {

std::optional<ImageList> PairListFromMemory(std::string title,
                                            const decltype(job::Lists::pair_list)& pairs) {
  if (!pairs) return std::nullopt;
  std::vector<std::string> names;
  for (const auto& [first, second] : *pairs) names.insert(names.end(), {first, second});
  return ImageList(std::move(title), std::move(names));
}

}  // namespace

std::optional<ImageList> ReadPairList(const JobRequest& request) {
  if (request.pair_list) return ImageList(*request.pair_list);
  return PairListFromMemory("pair_list", request.lists.pair_list);
}

UserPairListSources ReadUserPairListSources(const JobRequest& request,
                                            const PipelineSettings& settings) {
  if (request.command == Command::kExtract || request.shard) return {};
  return {{kExcludePairsOption, settings.exclude_pairs, request.options,
           PairListFromMemory("exclude_pairs", request.lists.exclude_pairs)},
          {kKeepPairsOption, settings.keep_pairs, request.options,
           PairListFromMemory("keep_pairs", request.lists.keep_pairs)}};
}

}  // namespace tiepoint
