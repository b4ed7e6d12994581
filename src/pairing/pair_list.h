#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "pairing/pairing.h"

namespace tiepoint {

// A text file of two image names to a line, separated by blanks, a comma or a semicolon. A name
// that holds one of those goes in double quotes. '#' begins a comment.
class PairList {
 public:
  // Errors name the file and the line.
  explicit PairList(const std::filesystem::path& file);

  std::vector<IndexPair> Resolve(std::span<const std::string> names) const;

 private:
  struct Entry {
    int line;
    std::string first;
    std::string second;
  };

  std::string file_;
  std::vector<Entry> entries_;
};

}  // namespace tiepoint
