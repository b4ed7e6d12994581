#include "video/frame_tags.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "image/photo.h"
#include "video/frame_jpeg.h"

namespace tiepoint::test {
namespace {

std::string UntaggedGreyFrame() {
  VideoFrame frame;
  frame.luma = GreyImage(32, 16);
  frame.blue_chroma = GreyImage(16, 8);
  frame.red_chroma = GreyImage(16, 8);
  for (GreyImage* plane : {&frame.luma, &frame.blue_chroma, &frame.red_chroma})
    std::fill_n(plane->Row(0), plane->size(), 128);
  return EncodeFrame(frame);
}

FrameTags AllFrameTags() {
  return {.camera = "clip 7",
          .position = GpsFix{-47.123456789, -8.9999999999, -3.25},
          .sphere_height_px = 16};
}

TEST(FrameTags, ThePhotoReaderFindsThem) {
  const PhotoMetadata read =
      DecodePhoto(WithFrameTags(UntaggedGreyFrame(), AllFrameTags())).metadata;
  EXPECT_THAT(read.camera, testing::HasSubstr("clip 7"));
  EXPECT_FALSE(read.focal_px);
  EXPECT_THAT(read.gps,
              testing::Optional(testing::FieldsAre(testing::DoubleNear(-47.123456789, 1e-9),
                                                   testing::DoubleNear(-9, 1e-9), -3.25)));
  EXPECT_EQ(read.projection, PhotoProjection::kEquirectangular);
}

TEST(FrameTags, OnlyTiepointsOwnAreTakenOffEvenIfTheFileIsCutShort) {
  const std::string plain = UntaggedGreyFrame();
  EXPECT_EQ(WithFrameTags(plain, {}), plain);
  std::string tagged = WithFrameTags(plain, AllFrameTags());
  EXPECT_EQ(WithoutFrameTags(tagged), plain);
  for (std::size_t size = 0; size < tagged.size(); ++size)
    ASSERT_TRUE(plain.starts_with(WithoutFrameTags(tagged.substr(0, size)))) << size;
  tagged.replace(tagged.find("clip 7"), 6, "edited");
  EXPECT_EQ(WithoutFrameTags(tagged), tagged);
}

}  // namespace
}  // namespace tiepoint::test
