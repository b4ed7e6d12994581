#include "real_colmap.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "base/fail.h"

namespace tiepoint::cli {
namespace {

// A `colmap` on the PATH may be a link to this program, a copy, or a script that starts it. No test
// of the file can tell, so each that is tried goes into this variable, where the next try sees it.
constexpr const char* kTried = "TIEPOINT_COLMAP_TRIED";

std::vector<std::string> PathsIn(const char* variable) {
  std::vector<std::string> paths;
  if (const char* text = std::getenv(variable)) boost::split(paths, text, boost::is_any_of(":"));
  std::erase(paths, "");
  return paths;
}

}  // namespace

void BecomeRealColmap(char** argv) {
  std::vector<std::string> candidates = PathsIn("TIEPOINT_COLMAP");
  const bool is_named = !candidates.empty();
  for (const std::string& folder : is_named ? std::vector<std::string>() : PathsIn("PATH"))
    candidates.push_back(std::filesystem::path(folder) / "colmap");
  std::vector<std::string> tried = PathsIn(kTried);
  for (std::string& candidate : candidates) {
    if (std::ranges::count(tried, candidate) > 0) continue;
    tried.push_back(candidate);
    setenv(kTried, fmt::to_string(fmt::join(tried, ":")).c_str(), 1);
    argv[0] = candidate.data();
    execv(argv[0], argv);
  }
  Fail("this command needs the real COLMAP, and {}",
       is_named ? "TIEPOINT_COLMAP does not name it"
                : "it is not on the PATH; install it, or name it in TIEPOINT_COLMAP");
}

}  // namespace tiepoint::cli
