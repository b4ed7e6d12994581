// The tags follow the frame's own comment. A second comment before them gives their length and
// hash, by which they are later known to be Tiepoint's.

#include "video/frame_tags.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "image/codecs/bytes.h"
#include "image/exif_writer.h"
#include "image/xmp.h"
#include "video/frame_jpeg.h"

namespace tiepoint {
namespace {

constexpr char kJpegApp1Marker = '\xE1';
constexpr char kJpegCommentMarker = '\xFE';

std::string JpegSegment(char marker, std::string_view data) {
  const std::size_t length = data.size() + 2;
  return std::string{'\xFF', marker, static_cast<char>(length >> 8), static_cast<char>(length)}
      .append(data);
}

std::string CommentDescribingTags(std::string_view segments) {
  return JpegSegment(kJpegCommentMarker,
                     fmt::format("{:05} bytes of tags {:016x}", segments.size(), HashOf(segments)));
}

std::string XmpOfWholeSphere(int height_px) {
  return fmt::format(
      "{2}<?xpacket begin='\xEF\xBB\xBF' id='W5M0MpCehiHzreSzNTczkc9d'?>"
      "<x:xmpmeta xmlns:x='adobe:ns:meta/'>"
      "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
      "<rdf:Description rdf:about='' xmlns:GPano='http://ns.google.com/photos/1.0/panorama/'"
      " GPano:ProjectionType='equirectangular'"
      " GPano:FullPanoWidthPixels='{0}' GPano:FullPanoHeightPixels='{1}'"
      " GPano:CroppedAreaImageWidthPixels='{0}' GPano:CroppedAreaImageHeightPixels='{1}'"
      " GPano:CroppedAreaLeftPixels='0' GPano:CroppedAreaTopPixels='0'/>"
      "</rdf:RDF></x:xmpmeta><?xpacket end='w'?>",
      2 * height_px, height_px, kJpegXmpHeader);
}

}  // namespace

std::string WithFrameTags(std::string jpeg, const FrameTags& tags) {
  std::string segments;
  if (!tags.camera.empty() || tags.position)
    segments += JpegSegment(kJpegApp1Marker, EncodeExif(tags.camera, tags.position));
  if (tags.sphere_height_px > 0)
    segments += JpegSegment(kJpegApp1Marker, XmpOfWholeSphere(tags.sphere_height_px));
  if (!segments.empty() && jpeg.size() > kFrameHeaderBytes)
    jpeg.insert(kFrameHeaderBytes, CommentDescribingTags(segments) + segments);
  return jpeg;
}

std::string WithoutFrameTags(std::string jpeg) {
  const std::size_t comment_bytes = CommentDescribingTags("").size();
  // No frame is this short unless it is cut off, and it then holds nothing of the picture.
  if (jpeg.size() < kFrameHeaderBytes + comment_bytes) return jpeg.substr(0, kFrameHeaderBytes);
  const std::string_view comment = ClampedSubstring(jpeg, kFrameHeaderBytes, comment_bytes);
  const std::optional<std::size_t> length = ParseNumber<std::size_t>(comment.substr(4, 5));
  if (comment[1] != kJpegCommentMarker || !length) return jpeg;
  const std::string_view segments =
      ClampedSubstring(jpeg, kFrameHeaderBytes + comment_bytes, *length);
  if (segments.size() < *length || comment == CommentDescribingTags(segments))
    jpeg.erase(kFrameHeaderBytes, comment_bytes + *length);
  return jpeg;
}

}  // namespace tiepoint
