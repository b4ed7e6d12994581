// Fuzzes the reader of positions, and the lookup of their names.

#include <cmath>
#include <cstdlib>

#include "entry.h"
#include "export/poses/positions_file.h"
#include "pipeline/poses/foreign_names.h"
#include "scratch.h"

void tiepoint::Feed(std::string_view bytes) {
  std::vector<std::string> names;
  for (const auto& [name, position] : ReadPositionsFile(WriteScratch("positions.csv", bytes))) {
    if (name.empty() || std::isnan(position[0] * 0 + position[1] * 0 + position[2] * 0))
      std::abort();
    names.push_back(name);
  }
  const Catalog catalog{.images = {{1, {"a.jpg"}}, {2, {"a.png"}}, {3, {"b/c"}}}};
  const auto are_equal = [](std::size_t a, std::size_t b) { return a % 2 == b % 2; };
  for (const auto& [id, index] : MatchForeignNames(names, are_equal, catalog, "/b", "positions")) {
    if (!catalog.images.contains(id) || index >= names.size()) std::abort();
  }
}
