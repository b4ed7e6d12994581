#include "pairing/first_round.h"

#include "base/named.h"

namespace tiepoint {

extern const PairingRule kExhaustiveRule, kSequentialRule, kSpatialRule, kRetrievalRule;

namespace {

constexpr std::array kPairingRules{&kExhaustiveRule, &kSequentialRule, &kSpatialRule,
                                   &kRetrievalRule};
// The choice "auto" matches all pairs of a collection of up to this many images.
constexpr std::size_t kMaxImagesForAllPairs = 300;

std::vector<const PairingRule*> RulesFor(std::string_view choice, std::size_t images,
                                         bool are_most_poses_known) {
  for (const PairingRule* rule : kPairingRules) {
    if (rule->name == choice) return {rule};
  }
  if (choice == kListPairingModeName) return {};
  // Retrieval finds the loops over which the poses have drifted, and shows if they are wrong.
  if (are_most_poses_known) return {&kSpatialRule, &kRetrievalRule};
  if (images <= kMaxImagesForAllPairs) return {&kExhaustiveRule};
  return {&kSequentialRule, &kSpatialRule, &kRetrievalRule};
}

// Pairs each image in `proposals.images_to_pair_by_appearance` with the `neighbours` images that
// look most like it.
void AddPairsByAppearance(const ImageCollection& images, int neighbours, PairProposals& proposals) {
  if (proposals.images_to_pair_by_appearance.empty()) return;
  SimilarImageQuery query(images.size(), neighbours);
  query.queries.assign(proposals.images_to_pair_by_appearance.begin(),
                       proposals.images_to_pair_by_appearance.end());
  const std::vector<SimilarImageRanking> rankings = images.find_similar(query);
  for (std::size_t i = 0; i < rankings.size(); ++i) {
    for (const SimilarImage& similar : rankings[i])
      proposals.pairs.push_back(SortedIndexPair(query.queries[i], similar.image));
  }
}

}  // namespace

std::vector<std::string_view> PairingModeNames() {
  std::vector<std::string_view> names = NamesOfTableRows(kPairingRules);
  names.insert(names.begin(), kAutoPairingModeName);
  names.push_back(kListPairingModeName);
  return names;
}

ChosenPairingRules::ChosenPairingRules(PairingOptions options, std::size_t images,
                                       bool are_most_poses_known)
    : options_(std::move(options)), rules_(RulesFor(options_.pairs, images, are_most_poses_known)) {
  for (const PairingRule* rule : rules_) {
    const auto [positions, signatures, follow_up_rounds] = rule->needs(options_);
    needs_.positions |= positions;
    needs_.signatures |= signatures;
    needs_.follow_up_rounds |= follow_up_rounds;
  }
}

std::vector<std::string_view> ChosenPairingRules::Names() const {
  return rules_.empty() ? std::vector{kListPairingModeName} : NamesOfTableRows(rules_);
}

FirstPairingRound ChosenPairingRules::PlanFirstRound(const ImageCollection& images) const {
  if (images.size() < 2) return {};
  PairProposals proposals;
  for (const PairingRule* rule : rules_) rule->propose(images, options_, proposals);
  AddPairsByAppearance(images, options_.neighbours, proposals);
  SortAndDropRepeats(proposals.pairs);
  return {std::move(proposals.pairs), std::move(proposals.notices)};
}

}  // namespace tiepoint
