tiepoint_module(image
  USES tiepoint_base
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::exempi PkgConfig::exif PkgConfig::tiff PkgConfig::webp)

# libheif and its codecs would double the time to start, so it is loaded only when a file needs it.
target_include_directories(tiepoint_image SYSTEM PRIVATE ${heif_INCLUDE_DIRS})
