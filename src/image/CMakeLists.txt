tiepoint_module(image
  USES tiepoint_base
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::exempi PkgConfig::exif PkgConfig::tiff PkgConfig::webp)

# libheif and its codecs would double the time to start, so it is loaded only when a file needs it.
target_compile_definitions(tiepoint_image PRIVATE TIEPOINT_HAS_LIBHEIF=$<BOOL:${heif_FOUND}>)
if(heif_FOUND)
  target_include_directories(tiepoint_image SYSTEM PRIVATE ${heif_INCLUDE_DIRS})
else()
  set_source_files_properties(codecs/heif.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()
