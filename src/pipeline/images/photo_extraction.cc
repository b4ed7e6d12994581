#include "pipeline/images/photo_extraction.h"

#include "base/fail.h"
#include "features/spherical_image.h"
#include "pipeline/images/learned_features.h"

namespace tiepoint {
namespace {

void AddSeamMargins(Photo& photo) {
  const GreyImage pixels = std::move(photo.pixels);
  photo.pixels = GreyImage(WidthWithSeamMargins(pixels.width()), pixels.height());
  CopyWithSeamMargins(pixels.View(), photo.pixels.Row(0));
  GreyImage mask(photo.pixels.width(), pixels.height());
  WriteMaskWithSeamMargins(photo.opacity.View(), pixels.width(), pixels.height(), mask.Row(0));
  photo.opacity = std::move(mask);
}

ColourImage WithSeamMargins(const ColourImage& photo) {
  const int width = WidthWithSeamMargins(photo.width);
  ColourImage wide{width, photo.height,
                   MakeLargeBuffer<Colour>(std::size_t{1} * width * photo.height)};
  CopyWithSeamMargins({photo.pixels.get(), photo.width, photo.height, photo.width * sizeof(Colour),
                       PixelFormat::kRgb8},
                      wide.pixels.get());
  return wide;
}

}  // namespace

std::size_t PreparedPhoto::SizeBytes() const {
  return photo.pixels.size() + photo.opacity.size() +
         sizeof(Colour) * working_colours.width * working_colours.height;
}

PreparedPhoto PreparePhoto(DecodedPhoto decoded, const PhotoSource& source, bool is_spherical,
                           const FeatureOptions& options, MemorySemaphore& colour_semaphore) {
  PreparedPhoto prepared{std::move(decoded), {}, is_spherical};
  if (is_spherical) AddSeamMargins(prepared.photo);
  if (options.features != FeatureType::kLearned) return prepared;
  const ImageOrigin& origin = prepared.origin;
  prepared.working_colours =
      WithColoursOfPhoto(source.photo, colour_semaphore, [&](const ColourImage& colours) {
        colours.RequireSize(origin.width, origin.height);
        if (is_spherical)
          return UprightWorkingImageOf(WithSeamMargins(colours), origin.orientation, options);
        return UprightWorkingImageOf(colours, origin.orientation, options);
      });
  return prepared;
}

ExtractedPhotoFeatures ExtractPhotoFeatures(const PreparedPhoto& prepared, const std::string& name,
                                            const ExtractStageInputs& inputs,
                                            ExtractorPool& extractors) {
  const Photo& photo = prepared.photo;
  ImageOrigin origin = prepared.origin;
  Features features = WithErrorSubject(name, [&] {
    if (inputs.options.features == FeatureType::kLearned) {
      return ExtractLearnedFeatures(inputs.extractor, prepared.working_colours, prepared,
                                    inputs.options);
    }
    return extractors.Extract(photo.pixels.View(),
                              {photo.opacity.View(), UprightAngle(origin.orientation)}, name);
  });
  if (prepared.is_spherical) RemoveSeamMargin(origin.width, features);
  KeypointBlob blob = ToBlob(features.keypoints);
  auto keypoints = std::make_shared<const LoadedKeypoints>(blob);
  origin.recipe = prepared.is_spherical ? inputs.spherical_recipe : inputs.recipe;
  origin.pixel_size =
      WorkingImageDownscaleFactor(inputs.options, photo.pixels.width(), origin.height);
  origin.keypoints_hash = keypoints->hash;
  features.descriptors.shrink_to_fit();
  origin.descriptors_hash = HashOf(features.descriptors.bytes());
  return {{std::move(origin), photo.metadata, std::move(blob),
           std::make_shared<const Descriptors>(std::move(features.descriptors))},
          std::move(keypoints)};
}

}  // namespace tiepoint
