#include "pipeline/poses/foreign_names.h"

#include <algorithm>

#include "base/fail.h"
#include "base/name_list.h"
#include "base/text.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// No more folders than this are tried at the start of a name.
constexpr int kMaxLeadingFoldersOfName = 64;

std::string WithoutExtension(const std::string& name) { return fs::path(name).replace_extension(); }

class ForeignNameIndex {
 public:
  // A match is the closer the lower its remoteness is.
  struct Found {
    std::size_t image;
    int remoteness;
  };

  ForeignNameIndex(std::span<const std::string> names, const fs::path& folder)
      : by_name_(names, folder), by_stem_(UniqueStemsOf(names), folder) {}

  std::optional<Found> Find(std::string name) const {
    if (const std::optional<std::size_t> image = by_name_.Find(name)) return Found{*image, 0};
    std::ranges::replace(name, '\\', '/');
    int remoteness = 0;
    // As a full path, a name may lead through a folder that is called as the photo folder is.
    for (std::string rest = "/" + name; remoteness < 3 * kMaxLeadingFoldersOfName;) {
      for (const std::optional<std::size_t> image :
           {by_name_.Find(rest), by_stem_.Find(rest), by_stem_.Find(WithoutExtension(rest))}) {
        ++remoteness;
        if (image) return Found{*image, remoteness};
      }
      const std::size_t slash = rest.find('/');
      if (slash == std::string::npos) break;
      rest.erase(0, slash + 1);
    }
    return std::nullopt;
  }

 private:
  // A stem that several images have stands for none, and is replaced by what no name can be.
  static std::vector<std::string> UniqueStemsOf(std::span<const std::string> names) {
    std::vector<std::string> stems(names.size());
    std::ranges::transform(names, stems.begin(), WithoutExtension);
    std::map<std::string, int> counts;
    for (const std::string& stem : stems) ++counts[stem];
    for (std::string& stem : stems) {
      if (counts[stem] > 1) stem += '\0';
    }
    return stems;
  }

  ImageNameIndex by_name_;
  ImageNameIndex by_stem_;
};

}  // namespace

std::map<ImageId, std::size_t> MatchForeignNames(
    std::span<const std::string> names,
    const std::function<bool(std::size_t, std::size_t)>& are_equal, const Catalog& catalog,
    const fs::path& photo_folder, const std::string& title) {
  const std::vector<ImageId> ids = catalog.ImagesByName();
  const std::vector<std::string> image_names = catalog.NamesOf(ids);
  const ForeignNameIndex index(image_names, photo_folder);
  // Each entry has a name's remoteness, its index, and its image's.
  std::vector<std::tuple<int, std::size_t, std::size_t>> found;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const auto match = index.Find(names[i]))
      found.emplace_back(match->remoteness, i, match->image);
  }
  if (found.empty() && !names.empty() && !ids.empty()) {
    Fail(R"({}: none of its names, such as "{}", is that of an image, such as "{}")", title,
         ShortenedForMessage(names[0]), image_names[0]);
  }
  std::ranges::sort(found);
  std::map<ImageId, std::size_t> matched;
  std::map<ImageId, int> closest;
  for (const auto& [remoteness, name, image] : found) {
    const std::size_t first = matched.emplace(ids[image], name).first->second;
    if (closest.emplace(ids[image], remoteness).first->second == remoteness &&
        !are_equal(first, name)) {
      Fail(R"({}: "{}" and "{}" differ, but both stand for the image {})", title,
           ShortenedForMessage(names[first]), ShortenedForMessage(names[name]), image_names[image]);
    }
  }
  return matched;
}

}  // namespace tiepoint
