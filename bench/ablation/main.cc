// Verifies the pairs of one scene with some heuristics switched off, and scores the result against
// the truth. bench/ablation.py runs it on the public sets, and makes a table of its output.
//
//   tiepoint-ablation                                   lists the switches
//   tiepoint-ablation DATABASE TRUTH CONDITION SEEDS VARIANT...
//
// A variant is a list of switches joined by "+", which are turned off, or "none". The output is a
// line of JSON for each variant and seed.

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <exception>
#include <sstream>
#include <string>

#include "ablation/conditions.h"
#include "ablation/scene.h"
#include "base/fail.h"
#include "base/hash.h"
#include "geometry/verification/stored_geometry.h"
#include "geometry/verification/verify.h"
#include "multiview/contradictions.h"
#include "multiview/refuted_rotations.h"

namespace tiepoint::ablation {
namespace {

// The heuristics that are on in one run.
struct Variant {
  VerifierTuning tuning;
  bool check_view_graph = true;
  bool try_expected_rotation = true;
};

// Returns the name of each of the variant's switches, and its address.
std::vector<std::pair<std::string_view, bool*>> SwitchesOf(Variant& variant) {
  VerifierTuning& tuning = variant.tuning;
  return {
      {"overlay.enabled", &tuning.overlay.enabled},
      {"agreement.reject_early", &tuning.agreement.reject_early},
      {"agreement.rank_by_agreement", &tuning.agreement.rank_by_agreement},
      {"agreement.weight_by_agreement", &tuning.agreement.weight_by_agreement},
      {"agreement.weight_by_crowding", &tuning.agreement.weight_by_crowding},
      {"patches.enabled", &tuning.patches.enabled},
      {"significance.enabled", &tuning.significance.enabled},
      {"ransac.progressive_sampling", &tuning.ransac.progressive_sampling},
      {"ransac.extend_search", &tuning.ransac.extend_search},
      {"ransac.shorten_search", &tuning.ransac.shorten_search},
      {"ransac.screen_on_subset", &tuning.ransac.screen_on_subset},
      {"ransac.bail_out", &tuning.ransac.bail_out},
      {"ransac.local_optimization", &tuning.ransac.local_optimization},
      {"ransac.optimize_runners_up", &tuning.ransac.optimize_runners_up},
      {"ransac.skip_duplicates", &tuning.ransac.skip_duplicates},
      {"estimation.bound_essential_score", &tuning.estimation.bound_essential_score},
      {"estimation.weight_by_scale", &tuning.estimation.weight_by_scale},
      {"estimation.try_poses_of_plane", &tuning.estimation.try_poses_of_plane},
      {"estimation.prefer_frontal_plane", &tuning.estimation.prefer_frontal_plane},
      {"estimation.search_parallax", &tuning.estimation.search_parallax},
      {"estimation.final_refinement", &tuning.estimation.final_refinement},
      {"estimation.grow_fundamental", &tuning.estimation.grow_fundamental},
      {"estimation.search_fundamental_afresh", &tuning.estimation.search_fundamental_afresh},
      {"choice.doubt_focal_lengths", &tuning.choice.doubt_focal_lengths},
      {"choice.detect_pure_rotation", &tuning.choice.detect_pure_rotation},
      {"collection.drop_far_inliers", &tuning.collection.drop_far_inliers},
      {"collection.keep_far_inliers_at_rim", &tuning.collection.keep_far_inliers_at_rim},
      {"collection.require_agreement", &tuning.collection.require_agreement},
      {"collection.require_spread", &tuning.collection.require_spread},
      {"rim.enabled", &tuning.rim.enabled},
      {"view_graph.check", &variant.check_view_graph},
      {"view_graph.expected_rotation", &variant.try_expected_rotation},
  };
}

Variant ParseVariant(const std::string& text) {
  Variant variant;
  if (text == "none") return variant;
  const auto switches = SwitchesOf(variant);
  std::istringstream names(text);
  for (std::string name; std::getline(names, name, '+');) {
    const auto found =
        std::ranges::find_if(switches, [&](const auto& entry) { return entry.first == name; });
    if (found == switches.end()) Fail("there is no switch named {}", name);
    *found->second = false;
  }
  return variant;
}

// Marks the verified pairs that contradict the view graph as rejected, as a job does.
void CheckViewGraph(const Scene& scene, const PresentedScene& presented, const Variant& variant,
                    std::vector<Verification>& results) {
  ViewGraph graph{scene.images.size(), {}};
  std::vector<std::size_t> pair_of_edge;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::optional<RelativePose>& pose = results[i].geometry.pose;
    if (!pose) continue;
    const Pair& pair = scene.pairs[i];
    graph.edges.push_back({pair.first, pair.second, RotationOf(*pose), results[i].counts.inliers});
    pair_of_edge.push_back(i);
  }
  const auto inspect = [&](std::size_t edge, const InlierTest& test) {
    const Pair& pair = scene.pairs[pair_of_edge[edge]];
    return test(presented.ViewOf(pair.first), presented.ViewOf(pair.second),
                results[pair_of_edge[edge]].geometry.inliers);
  };
  const RefutedRotations refuted =
      FindRefutedRotations(graph, inspect, VerifyOptions(), /*threads=*/1);
  for (const RotationContradiction& found : refuted.check.contradictions) {
    if (!variant.try_expected_rotation || std::ranges::count(refuted.edges, found.edge_index) > 0)
      results[pair_of_edge[found.edge_index]].outcome = PairOutcome::kContradictsTheViewGraph;
  }
}

void RunVariant(const Scene& scene, const Condition& condition, const std::string& name, int seed) {
  const Variant variant = ParseVariant(name);
  const PresentedScene presented(scene, condition);
  std::vector<Verification> results;
  results.reserve(scene.pairs.size());
  const std::clock_t start = std::clock();
  for (const Pair& pair : scene.pairs) {
    const VerifyOptions options{.seed = HashOf(seed, pair.first, pair.second)};
    results.push_back(VerifyPair(presented.ViewOf(pair.first), presented.ViewOf(pair.second),
                                 pair.matches, options, variant.tuning));
  }
  // A job checks the view graph only with known focal lengths, after calibration has refuted any
  // that are far off.
  if (variant.check_view_graph && condition.focal_known && condition.focal_factor == 1) {
    CheckViewGraph(scene, presented, variant, results);
  }
  const double cpu_seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;

  Score score;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].outcome != PairOutcome::kVerified) continue;
    score.Add(scene, scene.pairs[i], results[i].geometry);
  }
  fmt::print(R"({{"variant": "{}", "seed": {}, "pairs": {}, "good": {}, "false": {}, )"
             R"("correct": {}, "wrong": {}, "pose_area": {}, "cpu_seconds": {}}})"
             "\n",
             name, seed, scene.pairs.size(), score.good_pairs, score.false_pairs,
             score.correct_inliers, score.wrong_inliers, score.pose_area, cpu_seconds);
}

void Run(const std::vector<std::string>& words) {
  if (words.empty()) {
    Variant variant;
    for (const auto& entry : SwitchesOf(variant)) fmt::print("{}\n", entry.first);
    return;
  }
  if (words.size() < 5) Fail("expected DATABASE TRUTH CONDITION SEEDS VARIANT...");
  const auto condition = std::ranges::find(Conditions(), words[2], &Condition::name);
  if (condition == Conditions().end()) Fail("there is no condition named {}", words[2]);
  const Scene scene = ReadScene(words[0], words[1]);
  // The variants take turns, so that a change in the machine's load affects them all alike.
  for (int seed = 0; seed < std::stoi(words[3]); ++seed) {
    for (const std::string& variant : std::span(words).subspan(4)) {
      RunVariant(scene, *condition, variant, seed);
    }
  }
}

}  // namespace
}  // namespace tiepoint::ablation

int main(int argc, char** argv) {
  try {
    tiepoint::ablation::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "tiepoint-ablation: {}\n", error.what());
    return 1;
  }
}
