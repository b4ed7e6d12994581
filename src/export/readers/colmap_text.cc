#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "export/readers/reader.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string_view>;

// Calls visit(words, line number) for each line that holds more than a comment.
void ForEachLine(const fs::path& file, const std::function<void(const Words&, int)>& visit) {
  constexpr std::string_view kBlanks = " \t";
  int number = 0;
  try {
    Words words;
    for (const std::string& line : ReadLines(file)) {
      ++number;
      words.clear();
      for (std::size_t at = line.find_first_not_of(kBlanks); at != std::string::npos;) {
        const std::size_t end = line.find_first_of(kBlanks, at);
        words.push_back(std::string_view(line).substr(at, end - at));
        at = line.find_first_not_of(kBlanks, end);
      }
      if (!words.empty() && words[0] != "#") visit(words, number);
    }
  } catch (const Error& error) {
    Fail("{}{}: {}", file.string(), number > 0 ? fmt::format(":{}", number) : "", error.what());
  }
}

// Also as "12.0" or "1.2e+01", which is how NumPy saves integers unless told otherwise.
std::uint32_t WholeNumber(std::string_view word, std::uint32_t most) {
  const double value = ParseNumber<double>(word).value_or(-1);
  if (!(value >= 0 && value <= most && value == std::floor(value))) {
    Fail("\"{}\" is not a whole number from 0 to {}", word, most);
  }
  return static_cast<std::uint32_t>(value);
}

class ColmapTextReader final : public ForeignReader {
 public:
  explicit ColmapTextReader(const fs::path& folder)
      : features_(fs::is_directory(folder / "features") ? folder / "features" : folder),
        matches_(folder / "matches.txt") {}

  // A feature file is named as its photo, extension included, and then ".txt".
  std::vector<std::string> ImageNames() const override {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(features_)) {
      const fs::path& file = entry.path();
      if (file.extension() == ".txt" && file.stem().has_extension() &&
          !file.filename().string().starts_with('.')) {
        names.push_back(file.lexically_relative(features_).replace_extension());
      }
    }
    if (names.empty())
      Fail("{}: it holds no feature file, such as photo.jpg.txt", features_.string());
    return names;
  }

  ForeignImage Read(const std::string& name) const override {
    constexpr std::uint32_t kMost = 1 << 30;
    const fs::path file = features_ / (name + ".txt");
    ForeignImage image{{4, {}}, {}, {}};
    std::optional<std::uint32_t> count;
    std::size_t dimension = 0;
    ForEachLine(file, [&](const Words& words, int /*number*/) {
      if (!count) {
        if (words.size() != 2) Fail("expected the number of features and a descriptor's length");
        count = WholeNumber(words[0], kMost);
        dimension = WholeNumber(words[1], kMost);
        return;
      }
      if (words.size() != 4 + dimension) {
        Fail("expected x, y, scale, angle and {} values, but found {} numbers", dimension,
             words.size());
      }
      for (const std::string_view word : std::span(words).first(4)) {
        const float value = ParseNumber<float>(word).value_or(NAN);
        if (!std::isfinite(value)) Fail("\"{}\" is not a finite number", word);
        image.keypoints.values.push_back(value);
      }
      if (dimension != kSiftSize) return;
      std::ranges::transform(std::span(words).subspan(4), image.descriptors.emplace_back().begin(),
                             [](std::string_view word) { return WholeNumber(word, 255); });
    });
    if (!count) Fail("{}: it is empty", file.string());
    if (*count != image.keypoints.rows()) {
      Fail("{}: it announces {} features, but holds {}", file.string(), *count,
           image.keypoints.rows());
    }
    image.descriptors = UnlessAllZero(std::move(image.descriptors));
    return image;
  }

  void ForEachPair(const std::function<void(ForeignPair)>& visit) const override {
    if (!fs::exists(matches_)) return;
    for (ForeignPair& pair : ReadColmapMatches(matches_)) visit(std::move(pair));
  }

 private:
  fs::path features_;
  fs::path matches_;
};

std::unique_ptr<ForeignReader> Open(const fs::path& folder) {
  return std::make_unique<ColmapTextReader>(folder);
}

}  // namespace

extern const ImportFormat kColmapTextImport{"colmap-text", Open, "matches.txt"};

// A line of names begins a pair, with or without the blank line before it.
std::vector<ForeignPair> ReadColmapMatches(const fs::path& file) {
  std::vector<ForeignPair> pairs;
  ForEachLine(file, [&](const Words& words, int number) {
    if (words.size() != 2)
      Fail("expected two names or two indices, but found {} words", words.size());
    if (!ParseNumber<double>(words[0])) {
      pairs.push_back({fmt::format("{}:{}", file.string(), number),
                       std::string(words[0]),
                       std::string(words[1]),
                       {}});
    } else if (pairs.empty()) {
      Fail("expected the names of two images");
    } else {
      pairs.back().matches.push_back(
          {WholeNumber(words[0], UINT32_MAX), WholeNumber(words[1], UINT32_MAX)});
    }
  });
  return pairs;
}

}  // namespace tiepoint
