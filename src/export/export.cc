#include "export/export.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "export/format.h"

namespace tiepoint {
namespace {

using exports::Format;

constexpr std::array kFormats{&exports::kColmap,    &exports::kColmapText, &exports::kOpenMvg,
                              &exports::kHloc,      &exports::kOpenSfm,    &exports::kAliceVision,
                              &exports::kVisualSfm, &exports::kBundler};

const Format& FormatOf(const ExportRequest& request) {
  const auto* found = std::ranges::find(kFormats, request.format, &Format::name);
  Require(found != kFormats.end(), "format", fmt::format("\"{}\"", request.format),
          fmt::format("one of {}", fmt::join(ExportFormats(), ", ")));
  if (request.colmap_version && *found != &exports::kColmap) {
    Fail<OptionError>("colmap-version goes with --format colmap alone");
  }
  if (request.sfm.has_value() != (*found == &exports::kAliceVision)) {
    Fail<OptionError>("sfm and --format alicevision go together");
  }
  return **found;
}

}  // namespace

std::string exports::Quoted(const std::filesystem::path& path) {
  const std::string& text = path.native();
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-+,").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::vector<std::string_view> ExportFormats() {
  std::vector<std::string_view> names(kFormats.size());
  std::ranges::transform(kFormats, names.begin(), &Format::name);
  return names;
}

ExportSummary Export(const ExportRequest& request, Progress& progress) {
  const Format& format = FormatOf(request);
  exports::Source source(request, progress);
  exports::Limits limits(source);
  format.check(source, limits);
  limits.Enforce(format.name, progress);
  if (!std::filesystem::is_directory(source.photos) && !request.sfm) {
    progress.Warning(fmt::format("the photos are not in \"{}\"; --images says where they are",
                                 source.photos.string()));
  }
  if (source.pairs.empty()) progress.Warning("the database holds no verified pair");

  const std::filesystem::path out = std::filesystem::absolute(request.out);
  exports::Output output(format.is_one_file ? out.parent_path() : out, request.force,
                         request.database, source.photos);
  const std::stop_callback on_stop(request.stop, [&] { output.Abandon(); });
  progress.Begin("export", source.images.size(), "images");
  ExportSummary summary{source.images.size(), source.pairs.size(), format.write(source, output)};
  output.Commit();
  return summary;
}

}  // namespace tiepoint
