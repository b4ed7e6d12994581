#pragma once

// Hides how libtiff 4.3, which Ubuntu 22.04 has, differs from 4.5 and later.

#include <tiffio.h>

#include <cstdarg>

// The version is the date of the release, and this is that of 4.5.0.
#define TIEPOINT_LIBTIFF_HAS_OPEN_OPTIONS (TIFFLIB_VERSION >= 20221213)

namespace tiepoint {

// Opens a TIFF file so that libtiff's messages about it go to two handlers, and are not printed. It
// must outlive the file, and both must stay on the thread that made them. Openers must
// be destroyed in the reverse order of their making.
class LibtiffOpener {
 public:
  // Takes one message. `client` is the constructor's, and `module` may be null.
  using MessageHandler = void (*)(void* client, const char* module, const char* format,
                                  va_list arguments);

  // The functions through which libtiff reads a file. Each is passed `client`.
  struct ReadingCallbacks {
    TIFFReadWriteProc read;
    TIFFSeekProc seek;
    TIFFSizeProc size;
    TIFFMapFileProc map;
  };

  LibtiffOpener(MessageHandler on_error, MessageHandler on_warning, void* client);
  ~LibtiffOpener();
  LibtiffOpener(const LibtiffOpener&) = delete;
  LibtiffOpener& operator=(const LibtiffOpener&) = delete;

  // These return null if libtiff cannot open the file.
  TIFF* Open(int descriptor, const char* mode);
  TIFF* Open(const ReadingCallbacks& callbacks, const char* mode);

 private:
  MessageHandler on_error_;
  MessageHandler on_warning_;
  void* client_;
#if TIEPOINT_LIBTIFF_HAS_OPEN_OPTIONS
  TIFFOpenOptions* options_;
#else
  // The opener that got this thread's messages before this one, if there is one.
  LibtiffOpener* outer_;
#endif
};

// Returns whether libtiff made up this field, for a tag that it does not know.
bool IsAnonymousField(const TIFFField* field);

// Returns whether libtiff gives a field of real numbers as doubles, and not as floats.
bool IsFieldOfDoubles(const TIFFField* field);

}  // namespace tiepoint
