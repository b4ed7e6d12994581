#include "image/photo.h"

#include "image/codecs/decoders.h"
#include "image/file_format.h"

namespace tiepoint {
namespace {

PhotoMetadata DecodeOnce(std::string_view file, Canvas& canvas) {
  using enum FileFormat::Kind;
  const FileFormat format = FormatOf(file);
  switch (format.kind) {
    case kHeic:
      return DecodeHeic(file, canvas);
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
  Fail("not a JPEG, PNG, TIFF, WebP, PNM or HEIC file; if it is an image, convert it to one");
}

PhotoMetadata Decode(std::string_view file, Canvas& canvas) {
  PhotoMetadata metadata = DecodeOnce(file, canvas);
  if (canvas.NarrowRange()) DecodeOnce(file, canvas);
  return metadata;
}

}  // namespace

Photo DecodePhoto(std::string_view file) {
  Canvas canvas(Canvas::Purpose::kGrey);
  PhotoMetadata metadata = Decode(file, canvas);
  return {canvas.TakeGrey(), std::move(metadata), canvas.TakeOpacity()};
}

ColourImage DecodeColours(std::string_view file) {
  Canvas canvas(Canvas::Purpose::kColour);
  Decode(file, canvas);
  return canvas.TakeColours();
}

GreyImage DecodeMask(std::string_view file) {
  Canvas canvas(Canvas::Purpose::kMask);
  Decode(file, canvas);
  return canvas.TakeGrey();
}

}  // namespace tiepoint
