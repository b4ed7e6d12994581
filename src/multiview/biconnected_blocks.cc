#include "multiview/biconnected_blocks.h"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/biconnected_components.hpp>

namespace tiepoint {

std::vector<std::uint32_t> LargestBiconnectedBlock(std::size_t node_count,
                                                   std::span<const WeightedLink> links) {
  if (links.empty()) return {};
  struct Edge {
    std::uint32_t weight = 0;
    std::size_t block = 0;
  };
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, boost::no_property, Edge>
      graph(node_count);
  for (const WeightedLink& link : links)
    boost::add_edge(link.first, link.second, {.weight = link.weight}, graph);

  struct Block {
    std::vector<std::uint32_t> nodes;
    std::size_t weight = 0;
  };
  std::vector<Block> blocks(boost::biconnected_components(graph, boost::get(&Edge::block, graph)));
  for (std::uint32_t node = 0; node < node_count; ++node) {
    for (const auto edge : boost::make_iterator_range(boost::out_edges(node, graph))) {
      Block& block = blocks[graph[edge].block];
      if (block.nodes.empty() || block.nodes.back() != node) block.nodes.push_back(node);
      block.weight += graph[edge].weight;
    }
  }
  const auto rank = [](const Block& block) { return std::pair(block.nodes.size(), block.weight); };
  return std::move(std::ranges::max_element(blocks, {}, rank)->nodes);
}

}  // namespace tiepoint
