#include "export/photos.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstring>

#include "base/allowance.h"
#include "base/fail.h"
#include "base/memory_semaphore.h"
#include "base/workers.h"
#include "image/jpeg_writer.h"
#include "image/photo.h"

namespace tiepoint::exports {
namespace {

FileFormat::Kind FileFormatKindOf(const std::filesystem::path& photo) {
  constexpr std::size_t kSignatureBytes = 1024;
  std::string start;
  WithErrorSubject(photo.string(),
                   [&] { InputFile(photo, kMaxImageFileBytes).Append(start, kSignatureBytes); });
  return FormatOf(start).kind;
}

// Returns the photo encoded as a JPEG. EXIF's orientation is not applied, because the keypoints
// refer to the stored pixels.
std::string ReencodeAsJpeg(const ColourImage& image) {
  const auto fill_row = [&](int y, std::uint8_t* rgb) {
    std::memcpy(rgb, &image.pixels[std::size_t{1} * y * image.width], sizeof(Colour) * image.width);
  };
  return EncodeJpeg(image.width, image.height, fill_row, "Converted by Tiepoint");
}

}  // namespace

void PlanPhotoConversions(ExportSource& source, ToolPhotoFormats support,
                          ExportLimitChecker& limits) {
  if (support.empty()) return;
  for (ExportedImage& image : source.images) {
    const std::filesystem::path photo = source.PhotoPathOf(image);
    if (!IsSafeRelativePath(image.photo) || !std::filesystem::is_regular_file(photo)) continue;
    const FileFormat::Kind kind = FileFormatKindOf(photo);
    const auto readable = std::ranges::find(support, kind, &ToolPhotoFormat::kind);
    image.needs_jpeg_conversion = readable == support.end();
    if (image.needs_jpeg_conversion && kind == FileFormat::Kind::kOtherImage) {
      limits.AddBlockingProblem(fmt::format(
          "\"{}\": the tool cannot read its format, and Tiepoint cannot convert it", image.photo));
    }
    const ToolPhotoFormat& written = image.needs_jpeg_conversion ? support.front() : *readable;
    const std::string_view allowed = written.extensions;
    const std::string extension = boost::to_lower_copy(photo.extension().string());
    if (!allowed.empty() && (extension.empty() || allowed.find(extension + ' ') == allowed.npos))
      image.name += allowed.substr(0, allowed.find(' '));
  }
}

void LinkOrConvertPhotos(const ExportSource& source, StagedOutput& out,
                         const std::function<std::string(const std::string&)>& file_of) {
  std::vector<const ExportedImage*> to_convert;
  for (const ExportedImage& image : source.images) {
    if (image.needs_jpeg_conversion) {
      to_convert.push_back(&image);
    } else {
      out.Link(file_of(image.name), source.PhotoPathOf(image));
    }
  }
  MemorySemaphore semaphore(AvailableMemoryBytes() / 4);
  ParallelFor(to_convert.size(), source.threads, [&](std::size_t i) {
    const std::filesystem::path photo = source.PhotoPathOf(*to_convert[i]);
    const std::string name = file_of(to_convert[i]->name);
    out.RequireValidPhotoPath(name, photo);
    const std::string jpeg = WithErrorSubject(
        photo.string(), [&] { return WithColoursOfPhoto(photo, semaphore, ReencodeAsJpeg); });
    out.WriteBytes(name, jpeg);
  });
}

}  // namespace tiepoint::exports
