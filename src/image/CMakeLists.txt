tiepoint_module(image
  SOURCES exif.cc jpeg.cc photo.cc photo_folder.cc png.cc
  USES tiepoint_base
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::exif)
