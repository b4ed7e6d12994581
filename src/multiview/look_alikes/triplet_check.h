#pragma once

#include "multiview/look_alikes/believed_graph.h"
#include "multiview/look_alikes/pair_evidence.h"

namespace tiepoint {

// Tests pairs against third images. A match *closes a triplet* if believed pairs match both of its
// ends with one feature of the third image, and breaks one if they match them with two. A
// look-alike closes none unless another such pair is believed: a third image shows the two copies
// in different places, or only one of them. Pairs are indices into the graph's, and the arguments
// of the constructor must outlive this.
class TripletCheck {
 public:
  TripletCheck(const MatchGraph& graph, std::span<const PairEvidence> evidence, int threads)
      : graph_(graph), evidence_(evidence), threads_(threads) {}

  // Moves the candidates that mostly close triplets to `believed`, where they may confirm more in
  // the next round, and returns them.
  std::vector<std::size_t> BelieveConfirmed(std::vector<std::size_t>& candidates,
                                            BelievedGraph& believed,
                                            int max_rounds = std::numeric_limits<int>::max()) const;

  // Tells whether a pair mostly breaks triplets, which shows that it or a believed pair is false.
  bool IsRefuted(std::size_t pair, const BelievedGraph& believed) const;

 private:
  enum class Finding : std::uint8_t { kUndecided, kConfirmed, kRefuted };

  Finding Check(std::size_t index, std::span<const Triangle> triangles) const;
  // The match starts at the image `from`.
  bool IsStrayOf(std::size_t index, std::uint32_t from, Match match) const;

  const MatchGraph& graph_;
  std::span<const PairEvidence> evidence_;
  int threads_;
};

}  // namespace tiepoint
