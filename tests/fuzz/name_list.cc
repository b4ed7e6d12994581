// Fuzzes ImageList. An input of even length is an image list, and any other is a pair list.

#include "base/name_list.h"

#include <cstdlib>

#include "entry.h"
#include "scratch.h"

void tiepoint::Feed(std::string_view bytes) {
  const std::vector<std::string> names{"a", "a b", "b", "B", "c/a", "#", "'a'", "\xE9"};
  const ImageList list(WriteScratch("list.txt", bytes));
  if (bytes.size() % 2 == 0) {
    for (const std::size_t image : list.ImageIndices({names, "c"})) {
      if (image >= names.size()) std::abort();
    }
    return;
  }
  for (const auto& [first, second] : list.Pairs({names, "c"})) {
    if (first == second || std::max(first, second) >= names.size()) std::abort();
  }
}
