#include "export/readers/reader.h"

#include <fmt/ranges.h>

#include <array>

namespace tiepoint {

extern const ImportFormat kColmapTextImport, kHlocImport;

constexpr std::array kImportFormats{&kColmapTextImport, &kHlocImport};

std::vector<std::string_view> ImportFormats() {
  std::vector<std::string_view> names(kImportFormats.size());
  std::ranges::transform(kImportFormats, names.begin(), &ImportFormat::name);
  return names;
}

const ImportFormat& ImportFormatNamed(std::string_view name) {
  const auto* found = std::ranges::find(kImportFormats, name, &ImportFormat::name);
  Require(found != kImportFormats.end(), "format", fmt::format("\"{}\"", name),
          fmt::to_string(fmt::join(ImportFormats(), " or ")));
  return **found;
}

}  // namespace tiepoint
