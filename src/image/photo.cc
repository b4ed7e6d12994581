#include "image/photo.h"

#include "image/codecs/decoders.h"
#include "image/codecs/tiff_file.h"
#include "image/file_format.h"

namespace tiepoint {
namespace {

// Nearly every photo declares its size within this many bytes of its start, after any EXIF block.
constexpr std::size_t kBytesReadForImageHeader = 256 << 10;
// A file may have this many bytes for each pixel, which is enough for four doubles.
constexpr std::uint64_t kMaxFileBytesPerPixel = 32;
// A file may have this many bytes beyond its pixels, for such things as a motion photo's clip.
constexpr std::uint64_t kMaxNonPixelFileBytes = 256 * kMebibyte;
// The peak memory of the decoder that needs the most; see docs/photos.md.
constexpr std::uint64_t kDecodingBytesPerPixel = 12;

// Runs the decoder for the file's format, or throws an Error that says what to do with such a file.
PhotoMetadata RunDecoderForFormat(std::string_view file, DecoderCanvas& canvas) {
  using enum FileFormat::Kind;
  const FileFormat format = FormatOf(file);
  switch (format.kind) {
    case kHeif:
#if TIEPOINT_HAS_LIBHEIF
      return DecodeHeif(file, canvas);
#else
      Fail(
          "it is in the {} format, and this Tiepoint was built without libheif; use the wheel, "
          "build again with libheif 1.15 or later, or convert it to JPEG",
          format.name);
#endif
    case kJpeg:
      return DecodeJpeg(file, canvas);
    case kPng:
      return DecodePng(file, canvas);
    case kPnm:
      return DecodePnm(file, canvas);
    case kTiff:
      return DecodeTiff(file, canvas);
    case kWebp:
      return DecodeWebp(file, canvas);
    case kRaw:
      Fail("it is a RAW file ({}); develop it to JPEG or TIFF, as darktable or RawTherapee do",
           format.name);
    case kOtherImage:
      FailAsUnsupported(fmt::format("in the {} format", format.name));
    case kVideo:
      Fail("it is a video ({}); give it to `run` in place of a folder", format.name);
    case kUnknown:
      break;
  }
  if (file.empty()) Fail("the file is empty");
  Fail("not a JPEG, PNG, TIFF, WebP, PNM, HEIC or AVIF file; if it is an image, convert it to one");
}

// Decodes the file into `canvas`, and does so again if its values call for another value range.
PhotoMetadata DecodeAndChooseValueRange(std::string_view file, DecoderCanvas& canvas) {
  PhotoMetadata metadata = RunDecoderForFormat(file, canvas);
  if (canvas.ChooseValueRange()) RunDecoderForFormat(file, canvas);
  return metadata;
}

// Returns the number of pixels that the start of a file declares, or 0 if it does not tell. Throws
// if it is no image that can be read, or is over the limit.
std::uint64_t PixelCountInHeader(std::string_view start, const InputFile& file) {
  using enum FileFormat::Kind;
  const FileFormat::Kind kind = FormatOf(start).kind;
  if (kind == kTiff) {
    const auto [width, height] = TiffFile::DeclaredSize(file.descriptor());
    GreyImage::CheckSize(width, height);
    return width * height;
  }
  DecoderCanvas canvas(DecoderCanvas::OutputKind::kSizeOnly);
  try {
    RunDecoderForFormat(start, canvas);
  } catch (const DecoderCanvas::StoppedAfterHeader&) {
    return std::uint64_t{1} * canvas.width() * canvas.height();
  } catch (const TruncatedFileError&) {
    return 0;
  }
  return 0;
}

}  // namespace

ImageFile::ImageFile(const std::filesystem::path& path) : file_(path, kMaxImageFileBytes) {
  file_.Append(bytes_, kBytesReadForImageHeader);
  declared_pixels_ = PixelCountInHeader(bytes_, file_);
  // If the header is unusually long, more of it is read before a large file is refused or read
  // whole.
  if (declared_pixels_ == 0 && file_.size() > kMaxNonPixelFileBytes) {
    file_.Append(bytes_, 16 * kMebibyte);
    declared_pixels_ = PixelCountInHeader(bytes_, file_);
  }
  const std::uint64_t limit = kMaxNonPixelFileBytes + kMaxFileBytesPerPixel * declared_pixels_;
  if (file_.size() > limit) {
    Fail("its {} MiB are over the limit of {} MiB for the {} pixels that its header declares",
         file_.size() / kMebibyte, limit / kMebibyte, declared_pixels_);
  }
}

std::size_t ImageFile::PeakDecodingMemoryBytes() const {
  return file_.size() +
         kDecodingBytesPerPixel * (declared_pixels_ > 0 ? declared_pixels_ : file_.size());
}

std::string ImageFile::ReadAll() && {
  file_.AppendRest(bytes_);
  return std::move(bytes_);
}

Photo DecodePhoto(std::string_view file) {
  DecoderCanvas canvas(DecoderCanvas::OutputKind::kGrey);
  PhotoMetadata metadata = DecodeAndChooseValueRange(file, canvas);
  return {canvas.TakeGrey(), std::move(metadata), canvas.TakeOpacity(),
          canvas.IsContrastStretched()};
}

ColourImage DecodeColours(std::string_view file) {
  DecoderCanvas canvas(DecoderCanvas::OutputKind::kColour);
  DecodeAndChooseValueRange(file, canvas);
  return canvas.TakeColours();
}

GreyImage DecodeMask(std::string_view file) {
  DecoderCanvas canvas(DecoderCanvas::OutputKind::kMask);
  DecodeAndChooseValueRange(file, canvas);
  return canvas.TakeGrey();
}

}  // namespace tiepoint
