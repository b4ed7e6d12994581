#include "pipeline/pairs/pair_plan.h"

#include <fmt/format.h>

#include <cmath>

#include "base/fail.h"
#include "database/job_log.h"
#include "pipeline/options/stored_options.h"
#include "pipeline/pairs/pair_state.h"
#include "pipeline/pairs/pair_store.h"
#include "pipeline/pairs/plan_notice.h"

namespace tiepoint {
namespace {

std::vector<ImageId> InContentOrder(Job& job) {
  std::vector<std::pair<Hash, ImageId>> keyed;
  for (const ImageId id : job.scene.ImagesWithFeatures())
    keyed.emplace_back(job.FeatureIdentity(id), id);
  std::ranges::stable_sort(keyed, {}, &std::pair<Hash, ImageId>::first);
  std::vector<ImageId> ids(keyed.size());
  std::ranges::transform(keyed, ids.begin(), &std::pair<Hash, ImageId>::second);
  return ids;
}

// A list without a rule adds no other pairs, whatever rule is stored.
PairingOptions PairingOptionsOf(const Job& job) {
  PairingOptions options = job.settings.pairing;
  if (BringsItsOwnPairs(job.request)) options.pairs = kListedPairs;
  return options;
}

// The view graph's verdict depends on all pairs, and so must not steer the plan.
InlierCells CellsOf(const PairRecord& record) {
  const bool verified =
      record.inlier_count > 0 || record.outcome == PairOutcome::kContradictsTheViewGraph;
  return verified ? record.cells : InlierCells{};
}

}  // namespace

PairPlan::PairPlan(Job& job, const std::optional<NameList>& list)
    : job_(job),
      ids_(InContentOrder(job)),
      options_(PairingOptionsOf(job)),
      rules_(options_, ids_.size()) {
  DescribeCollection();
  const std::vector<ImagePair> listed = list ? ListedPairs(*list) : std::vector<ImagePair>();
  const bool by_list = options_.pairs == kListedPairs;
  // Without its list, that rule says nothing of which pairs belong.
  if (job.request.prune && (list || !by_list)) wanted_.emplace();
  job.writer.PostWithNext(
      [rule = job.settings.pairing.pairs](Connection& db) { WriteOptions(db, {{"pairs", rule}}); });

  const auto plan = [&] {
    FirstRound first = rules_.PlanFirstRound(collection_);
    for (const std::string& notice : first.notices) job.progress.Notice(notice);
    return std::move(first.pairs);
  };
  bool resumes = false;
  if (rules_.needs().signatures) {
    appearance_.emplace(job, ids_);
    resumes = SettleRound(FirstRoundInputs(appearance_->codebook_hash()), plan);
    job.scene.first_round = round_.pairs;
  } else {
    round_.pairs = ToImagePairs(plan());
    job.scene.first_round.reset();
    job.writer.PostWithNext([](Connection& db) { DeleteRoundsFrom(db, 0); });
  }
  if (!resumes && !list && !by_list &&
      (job.request.prune || Touches(job.request, OptionGroup::kPairing)))
    DropUntriedPairs();
  Add(round_.pairs);
  Add(listed);
  const std::size_t due =
      std::ranges::count_if(WorkableTasks(job, ListPairTasks(job)), &PairTask::needs_matching);
  if (due > 0) job.progress.Notice(DescribePlan(job, rules_, ids_.size(), due));
}

void PairPlan::PlanNextRound() {
  std::vector<InlierCells> results;
  results.reserve(round_.pairs.size());
  for (const ImagePair pair : round_.pairs) {
    InlierCells cells = results.emplace_back(CellsOf(job_.scene.pairs.at(pair)));
    const std::size_t a = indices_.at(pair.first);
    const std::size_t b = indices_.at(pair.second);
    if (a > b) std::swap(cells[0], cells[1]);
    tried_.push_back({PairOf(a, b), cells});
  }
  ++number_;
  SettleRound(HashOf(round_.inputs, results),
              [&] { return PlanFollowUp(collection_, tried_, number_); });
  if (const std::size_t added = Add(round_.pairs))
    job_.progress.Notice(fmt::format("round {}: {} more pair(s)", number_ + 1, added));
}

// Returns how many.
template <class Test>
std::size_t PairPlan::Remove(const Test& is_unwanted) {
  std::vector<ImagePair> removed;
  std::erase_if(job_.scene.pairs, [&](const auto& entry) {
    if (!is_unwanted(entry.first, entry.second)) return false;
    removed.push_back(entry.first);
    return true;
  });
  const std::size_t count = removed.size();
  job_.writer.Post([removed = std::move(removed)](Connection& db) {
    for (const ImagePair pair : removed) DeletePair(db, pair);
  });
  return count;
}

void PairPlan::Prune() {
  if (!wanted_) return;
  std::vector<ImagePair>& wanted = *wanted_;
  std::ranges::sort(wanted);
  job_.done.pairs_pruned += Remove([&](ImagePair pair, const PairRecord& record) {
    return !std::ranges::binary_search(wanted, pair) &&
           (!record.IsForeign() || job_.RedoesForeignPairs());
  });
}

// Whoever stops a slow plan and chooses another does not want the rest of the first.
void PairPlan::DropUntriedPairs() {
  const std::size_t dropped = Remove([&](ImagePair pair, const PairRecord& record) {
    return !record.match_count && !record.inlier_count &&
           !std::ranges::binary_search(round_.pairs, pair);
  });
  if (dropped > 0)
    job_.progress.Notice(fmt::format("dropped {} unmatched pair(s) of an earlier plan", dropped));
}

void PairPlan::DescribeCollection() {
  for (const ImageId id : ids_) {
    indices_.emplace(id, collection_.size());
    collection_.names.push_back(job_.scene.images.at(id).name);
  }
  collection_.positions.resize(ids_.size());
  if (rules_.needs().positions) {
    ImagePositions positions = job_.reader.Call(
        [&](Connection& db) { return ReadImagePositions(db, ids_, job_.request.colmap); });
    collection_.positions = std::move(positions.metres);
    positions_hash_ = positions.hash;
  }
  collection_.find_similar = [this](const SimilarQuery& query) {
    return appearance_ ? appearance_->FindSimilar(query) : std::vector<Ranking>();
  };
}

Hash PairPlan::FirstRoundInputs(Hash codebook) const {
  const auto& [pairs, overlap, power_of_two, loop_closure, neighbours] = options_;
  Hash inputs = HashOf(codebook, ids_, pairs, overlap, power_of_two, loop_closure, neighbours,
                       positions_hash_, job_.request.colmap.max_distance_m);
  for (std::size_t i = 0; i < ids_.size(); ++i)
    inputs = HashOf(inputs, job_.FeatureIdentity(ids_[i]), collection_.names[i]);
  return inputs;
}

std::vector<ImagePair> PairPlan::ListedPairs(const NameList& list) const {
  std::vector<std::string> names = collection_.names;
  // A photo that was skipped or left out has been reported, and is no typing error.
  std::set<std::string> absent;
  for (const auto& [name, cause] : job_.reader.Call(&ReadSkipped)) absent.insert(name);
  for (const auto& [id, image] : job_.scene.images) {
    if (image.left_out) absent.insert(image.name);
  }
  names.insert(names.end(), absent.begin(), absent.end());
  const std::filesystem::path folder =
      job_.photo_folder.empty() ? std::filesystem::path(job_.reader.Call(&ReadPhotoFolder))
                                : std::filesystem::absolute(job_.photo_folder);
  IndexPairs pairs = list.Pairs({names, folder});
  std::erase_if(pairs,
                [&](IndexPair pair) { return std::max(pair.first, pair.second) >= ids_.size(); });
  return ToImagePairs(pairs);
}

std::vector<ImagePair> PairPlan::ToImagePairs(const IndexPairs& pairs) const {
  std::vector<ImagePair> converted(pairs.size());
  std::ranges::transform(pairs, converted.begin(), [&](IndexPair pair) {
    return ImagePair::Of(ids_[pair.first], ids_[pair.second]);
  });
  std::ranges::sort(converted);
  return converted;
}

// Takes the stored round, and returns true, if that had the same inputs.
bool PairPlan::SettleRound(Hash inputs, const std::function<IndexPairs()>& plan) {
  std::optional<PlannedRound> stored = job_.reader.Call(
      [&](Connection& db) { return ReadRound(db, number_); }, DatabaseWriter::Turn::kFirst);
  const auto is_known = [&](ImagePair pair) {
    return pair.first < pair.second && indices_.contains(pair.first) &&
           indices_.contains(pair.second);
  };
  if (stored && stored->inputs == inputs && std::ranges::all_of(stored->pairs, is_known)) {
    round_ = std::move(*stored);
    return true;
  }
  IndexPairs planned = job_.timeline.Time("pair", plan);
  DropDistantPairs(planned);
  round_ = {inputs, ToImagePairs(planned)};
  job_.writer.PostWithNext(
      [number = number_, round = round_](Connection& db) { WriteRound(db, number, round); });
  return false;
}

// Returns how many were new.
std::size_t PairPlan::Add(const std::vector<ImagePair>& pairs) {
  if (wanted_) wanted_->insert(wanted_->end(), pairs.begin(), pairs.end());
  return PlanPairs(job_, pairs);
}

void PairPlan::DropDistantPairs(IndexPairs& pairs) const {
  std::erase_if(pairs, [&](IndexPair pair) {
    const std::optional<Position>& a = collection_.positions[pair.first];
    const std::optional<Position>& b = collection_.positions[pair.second];
    return a && b &&
           std::hypot((*a)[0] - (*b)[0], (*a)[1] - (*b)[1], (*a)[2] - (*b)[2]) >
               job_.request.colmap.max_distance_m;
  });
}

void RequireNewImagesPaired(Job& job) {
  const Request& request = job.request;
  if (job.settings.pairing.pairs != kListedPairs || request.command == Command::kExtract ||
      request.command == Command::kVerify) {
    return;
  }
  if (BringsItsOwnPairs(request) || request.command == Command::kImport ||
      request.options.contains("pairs")) {
    job.writer.Post(
        [id = job.scene.next_image_id](Connection& db) { WriteFirstUnlistedImage(db, id); });
  }
  const auto paired = job.scene.PairsByImage();
  std::vector<ImageId> unpaired = job.scene.ImagesWithFeatures();
  std::erase_if(unpaired, [&](ImageId id) { return paired.contains(id); });
  if (unpaired.empty() || request.command == Command::kImport) return;
  const ImageId newest = std::ranges::max(unpaired);
  const std::string problem = fmt::format(
      R"({} image(s) are in no pair, such as {}, because the pairing rule is "list": give )"
      "--pair-list, or another rule with --pairs",
      unpaired.size(), job.scene.images.at(newest).name);
  if (newest >= job.reader.Call(&ReadFirstUnlistedImage))
    Fail("{}: {}", request.database.string(), problem);
  job.progress.Warning(problem);
}

}  // namespace tiepoint
