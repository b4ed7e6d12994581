// Reads the caller's pixels on OpenCL, as grey.h does on the other back ends.

// Returns a channel from 0 to 255 if it is a byte, and from 0 to 1 if it is a float.
static float ChannelAt(struct ImageView image, size_t index) {
  if (image.channel_bytes == 1) return image.data[index];
  return ClampFloatChannel(((__global const float*)image.data)[index]);
}

TIEPOINT_INLINE float GreyAt(const struct ImageView image, int x, int y) {
  const size_t at = ((size_t)y * image.width + x) * image.channels;
  const float grey = image.channels == 1 ? ChannelAt(image, at)
                                         : Luma(ChannelAt(image, at), ChannelAt(image, at + 1),
                                                ChannelAt(image, at + 2));
  return image.channel_bytes == 1 ? kByteToUnitGrey * grey : grey;
}
