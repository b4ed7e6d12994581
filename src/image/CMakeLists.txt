tiepoint_module(image
  SOURCES canvas.cc exif.cc file_format.cc heic.cc heif_boxes.cc jpeg.cc photo.cc photo_folder.cc
          photo_names.cc png.cc pnm.cc thumbnail.cc tiff.cc tiff_file.cc tiff_raw.cc webp.cc
          clip.cc ffmpeg_log.cc ffmpeg_process.cc frame_choice.cc frame_folder.cc frame_motion.cc
          frame_reader.cc video.cc video_frame.cc
  USES tiepoint_base
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::exif PkgConfig::tiff PkgConfig::webp)

# libheif and its codecs would double the time to start, so it is loaded only when a file needs it.
target_include_directories(tiepoint_image SYSTEM PRIVATE ${heif_INCLUDE_DIRS})
