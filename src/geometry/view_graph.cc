#include "geometry/view_graph.h"

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include "base/disjoint_sets.h"

namespace tiepoint {
namespace {

using Eigen::Quaterniond;
using Eigen::Vector3d;

constexpr double kDegree = std::numbers::pi / 180;
constexpr double kTolerance = 5 * kDegree;
constexpr double kDriftPerEdge = 1 * kDegree;  // Adds up as a random walk.
constexpr std::size_t kMostTriangles = 16;     // Per edge, which keeps the work linear.
constexpr int kSweeps = 10;

class ViewGraph {
 public:
  ViewGraph(std::size_t image_count, std::span<const ViewEdge> edges)
      : edges_(edges), incident_(image_count), nodes_(image_count) {
    for (std::size_t e = 0; e < edges.size(); ++e) by_strength_.push_back(e);
    std::ranges::stable_sort(by_strength_, std::greater(),
                             [&](std::size_t e) { return edges[e].inliers; });
    for (const std::size_t e : by_strength_) {
      incident_[edges[e].first].push_back(e);
      incident_[edges[e].second].push_back(e);
      between_.emplace(std::minmax(edges[e].first, edges[e].second), e);
    }
    ChainAlong(SpanningTree());
    for (int sweep = 0; sweep < kSweeps; ++sweep) Average();
  }

  std::vector<Contradiction> Contradictions() const {
    std::vector<Contradiction> found;
    for (std::size_t e = 0; e < edges_.size(); ++e) {
      const ViewEdge& edge = edges_[e];
      const Quaterniond expected =
          nodes_[edge.second].rotation * nodes_[edge.first].rotation.conjugate();
      const double error = expected.angularDistance(edge.rotation);
      if (error <= kTolerance || nodes_[edge.first].tree_edge == e ||
          nodes_[edge.second].tree_edge == e)
        continue;
      const double tolerance =
          kTolerance + kDriftPerEdge * std::sqrt(StepsInTree(edge.first, edge.second) - 2.0);
      if (error > tolerance) found.push_back({e, expected, tolerance});
    }
    return found;
  }

 private:
  struct Node {
    Quaterniond rotation = Quaterniond::Identity();  // From the world's frame to the camera's.
    std::size_t tree_edge = -1;                      // Towards the root.
    int depth = -1;
  };

  std::size_t Other(std::size_t e, std::size_t image) const {
    return edges_[e].first == image ? edges_[e].second : edges_[e].first;
  }

  Quaterniond RotationFrom(std::size_t e, std::size_t image) const {
    return edges_[e].first == image ? edges_[e].rotation : edges_[e].rotation.conjugate();
  }

  // Inliers, discounted by the triangles that do not close: a look-alike can have many inliers.
  double Trust(std::size_t e) const {
    const ViewEdge& edge = edges_[e];
    double closed = 1;
    double total = 1;
    std::size_t triangles = 0;
    for (const std::size_t side : incident_[edge.first]) {
      const std::size_t third = Other(side, edge.first);
      const auto last = between_.find(std::minmax(third, edge.second));
      if (last == between_.end()) continue;
      const Quaterniond around = RotationFrom(last->second, third) * RotationFrom(side, edge.first);
      // A triangle is as credible as its weakest side.
      const double weight =
          std::min({edge.inliers, edges_[side].inliers, edges_[last->second].inliers}) /
          static_cast<double>(edge.inliers);
      total += weight;
      closed += around.angularDistance(edge.rotation) < kTolerance ? weight : 0;
      if (++triangles == kMostTriangles) break;
    }
    return edge.inliers * closed / total;
  }

  std::vector<bool> SpanningTree() const {
    std::vector<double> trust(edges_.size());
    for (std::size_t e = 0; e < edges_.size(); ++e) trust[e] = Trust(e);
    std::vector<std::size_t> order = by_strength_;
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t e) { return trust[e]; });
    DisjointSets sets(nodes_.size());
    std::vector<bool> in_tree(edges_.size());
    for (const std::size_t e : order) in_tree[e] = sets.Join(edges_[e].first, edges_[e].second);
    return in_tree;
  }

  void ChainAlong(const std::vector<bool>& in_tree) {
    for (const std::size_t seed : by_strength_) {
      const std::size_t root = edges_[seed].first;
      if (nodes_[root].depth >= 0) continue;
      nodes_[root].depth = 0;
      std::size_t next = visit_order_.size();
      for (visit_order_.push_back(root); next < visit_order_.size(); ++next) {
        const std::size_t image = visit_order_[next];
        for (const std::size_t e : incident_[image]) {
          const std::size_t child = Other(e, image);
          if (!in_tree[e] || nodes_[child].depth >= 0) continue;
          nodes_[child] = {RotationFrom(e, image) * nodes_[image].rotation, e,
                           nodes_[image].depth + 1};
          visit_order_.push_back(child);
        }
      }
    }
  }

  // Moves each rotation to the robust mean of what its neighbours say.
  void Average() {
    for (const std::size_t image : visit_order_) {
      Quaterniond& rotation = nodes_[image].rotation;
      Eigen::Vector4d sum = Eigen::Vector4d::Zero();
      for (const std::size_t e : incident_[image]) {
        const std::size_t other = Other(e, image);
        const Quaterniond said = RotationFrom(e, other) * nodes_[other].rotation;
        const double cosine = said.dot(rotation);
        const double squared_angle = 4 * (1 - cosine * cosine);
        const double doubt = 1 + 4 * squared_angle / (kTolerance * kTolerance);
        sum += std::copysign(edges_[e].inliers / (doubt * doubt), cosine) * said.coeffs();
      }
      rotation.coeffs() = sum.normalized();
    }
  }

  int StepsInTree(std::size_t a, std::size_t b) const {
    int steps = 0;
    for (; a != b; ++steps) {
      std::size_t& deeper = nodes_[a].depth > nodes_[b].depth ? a : b;
      deeper = Other(nodes_[deeper].tree_edge, deeper);
    }
    return steps;
  }

  std::span<const ViewEdge> edges_;
  std::vector<std::size_t> by_strength_;
  std::vector<std::vector<std::size_t>> incident_;  // Strongest first.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> between_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> visit_order_;
};

}  // namespace

std::vector<Contradiction> FindContradictions(std::size_t image_count,
                                              std::span<const ViewEdge> edges) {
  return ViewGraph(image_count, edges).Contradictions();
}

}  // namespace tiepoint
