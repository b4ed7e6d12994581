#pragma once

#include <boost/container/flat_map.hpp>

#include "multiview/match_graph.h"

namespace tiepoint {

// A part of a match graph.
struct Subgraph {
  // These ascend.
  std::vector<std::uint32_t> images = {};
  // These are indices into the graph's pairs.
  std::vector<std::size_t> pairs = {};
};

// The pairs that link a third image with a pair's first image and with its second.
struct Triangle {
  bool operator==(const Triangle&) const = default;

  std::size_t first;
  std::size_t second;
};

// The pairs of a match graph that are believed so far. The graph must outlive this.
class BelievedGraph {
 public:
  explicit BelievedGraph(const MatchGraph& graph)
      : graph_(&graph), links_by_image_(graph.image_count()) {}

  void Add(std::size_t pair);
  // Does nothing if the pair is not there.
  void Remove(std::size_t pair);

  // Returns at most `count` of the triangles that a pair would close, by their weaker sides.
  std::vector<Triangle> StrongestTriangles(const MatchedPair& pair, std::size_t count) const;

  // Returns the pairs along a strong path from the closure's first image to its second, which the
  // believed pairs must connect.
  std::vector<std::size_t> PathAcross(const MatchedPair& closure) const;

  // Returns what is needed to align a path: its images, more around those, and each one's strongest
  // pairs. So the cost of judging a closure does not grow with the collection.
  Subgraph SubgraphAround(std::span<const std::size_t> path) const;

 private:
  template <class Visit>
  void Search(std::span<const std::uint32_t> starts, Visit visit) const;

  const MatchGraph* graph_;
  // This has the pair that links each image with each of its neighbours.
  std::vector<boost::container::flat_map<std::uint32_t, std::size_t>> links_by_image_;
};

}  // namespace tiepoint
