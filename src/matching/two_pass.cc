#include "matching/two_pass.h"

#include <numeric>

namespace tiepoint {

std::vector<std::vector<ScoredMatch>> TwoPassBackend::Search(std::span<const SearchJob> jobs) {
  std::vector<std::vector<ScoredMatch>> results;
  results.reserve(jobs.size());
  for (const SearchJob& job : jobs) results.push_back(SearchOne(job));
  return results;
}

std::vector<ScoredMatch> TwoPassBackend::SearchOne(const SearchJob& job) {
  const auto accepts = [&](const Neighbours& found) {
    return Passes(acceptance_.runner_up_limits().data(), job.embedding, found.best,
                  found.runner_up);
  };
  std::vector<std::uint32_t> chosen(SizeOf(*job.first));
  std::iota(chosen.begin(), chosen.end(), 0);
  const std::vector<Neighbours> forward = Nearest(job, true, chosen);
  std::vector<ScoredMatch> passed;
  chosen.clear();
  for (std::uint32_t i = 0; i < forward.size(); ++i) {
    if (!accepts(forward[i])) continue;
    passed.push_back({{i, forward[i].index}, forward[i].best, forward[i].runner_up});
    chosen.push_back(forward[i].index);
  }
  if (passed.empty() || !acceptance_.cross_check()) return passed;

  const std::vector<Neighbours> reverse = Nearest(job, false, chosen);
  std::vector<ScoredMatch> mutual;
  for (std::size_t i = 0; i < passed.size(); ++i) {
    if (accepts(reverse[i]) && reverse[i].index == passed[i].match.first) {
      mutual.push_back(passed[i]);
    }
  }
  return mutual;
}

}  // namespace tiepoint
