#include "image/codecs/libtiff_opener.h"

#include <cstdint>
#include <new>
#include <string_view>
#include <utility>

namespace tiepoint {
namespace {

tmsize_t WriteNothing(thandle_t /*client*/, void* /*bytes*/, tmsize_t /*count*/) { return 0; }
int CloseNothing(thandle_t /*client*/) { return 0; }
void UnmapNothing(thandle_t /*client*/, void* /*start*/, toff_t /*size*/) {}

}  // namespace

#if TIEPOINT_LIBTIFF_HAS_OPEN_OPTIONS

LibtiffOpener::LibtiffOpener(MessageHandler on_error, MessageHandler on_warning, void* client)
    : on_error_(on_error),
      on_warning_(on_warning),
      client_(client),
      options_(TIFFOpenOptionsAlloc()) {
  if (options_ == nullptr) throw std::bad_alloc();
  const auto route_error = [](TIFF*, void* opener, const char* module, const char* format,
                              va_list arguments) {
    const auto* self = static_cast<const LibtiffOpener*>(opener);
    self->on_error_(self->client_, module, format, arguments);
    return 1;
  };
  const auto route_warning = [](TIFF*, void* opener, const char* module, const char* format,
                                va_list arguments) {
    const auto* self = static_cast<const LibtiffOpener*>(opener);
    self->on_warning_(self->client_, module, format, arguments);
    return 1;
  };
  TIFFOpenOptionsSetErrorHandlerExtR(options_, route_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options_, route_warning, this);
  // With this limit, a false count in a tag cannot claim the machine's memory.
  TIFFOpenOptionsSetMaxSingleMemAlloc(options_, tmsize_t{1} << 30);
}

LibtiffOpener::~LibtiffOpener() { TIFFOpenOptionsFree(options_); }

TIFF* LibtiffOpener::Open(int descriptor, const char* mode) {
  return TIFFFdOpenExt(descriptor, "TIFF", mode, options_);
}

TIFF* LibtiffOpener::Open(const ReadingCallbacks& callbacks, const char* mode) {
  return TIFFClientOpenExt("TIFF", mode, client_, callbacks.read, WriteNothing, callbacks.seek,
                           CloseNothing, callbacks.size, callbacks.map, UnmapNothing, options_);
}

bool IsAnonymousField(const TIFFField* field) { return TIFFFieldIsAnonymous(field) != 0; }

bool IsFieldOfDoubles(const TIFFField* field) { return TIFFFieldSetGetSize(field) == 8; }

#else

namespace {

thread_local LibtiffOpener* opener_of_this_thread = nullptr;

}  // namespace

LibtiffOpener::LibtiffOpener(MessageHandler on_error, MessageHandler on_warning, void* client)
    : on_error_(on_error),
      on_warning_(on_warning),
      client_(client),
      outer_(std::exchange(opener_of_this_thread, this)) {
  // This libtiff cannot limit its allocations, so only the limits on an image's size protect it.
  // It has one pair of handlers for the whole process. Messages about the files of other
  // code in the process go on to the handlers that it had.
  static const TIFFErrorHandler other_errors =
      TIFFSetErrorHandler([](const char* module, const char* format, va_list arguments) {
        if (const LibtiffOpener* self = opener_of_this_thread) {
          self->on_error_(self->client_, module, format, arguments);
        } else if (other_errors != nullptr) {
          other_errors(module, format, arguments);
        }
      });
  static const TIFFErrorHandler other_warnings =
      TIFFSetWarningHandler([](const char* module, const char* format, va_list arguments) {
        if (const LibtiffOpener* self = opener_of_this_thread) {
          self->on_warning_(self->client_, module, format, arguments);
        } else if (other_warnings != nullptr) {
          other_warnings(module, format, arguments);
        }
      });
}

LibtiffOpener::~LibtiffOpener() { opener_of_this_thread = outer_; }

TIFF* LibtiffOpener::Open(int descriptor, const char* mode) {
  return TIFFFdOpen(descriptor, "TIFF", mode);
}

TIFF* LibtiffOpener::Open(const ReadingCallbacks& callbacks, const char* mode) {
  return TIFFClientOpen("TIFF", mode, client_, callbacks.read, WriteNothing, callbacks.seek,
                        CloseNothing, callbacks.size, callbacks.map, UnmapNothing);
}

bool IsAnonymousField(const TIFFField* field) {
  return std::string_view(TIFFFieldName(field)).starts_with("Tag ");
}

bool IsFieldOfDoubles(const TIFFField* field) {
  // Of the fractions that this libtiff knows, it keeps only those of the GPS directory as doubles.
  constexpr std::uint32_t kLastGpsTag = 31;
  return TIFFFieldDataType(field) == TIFF_DOUBLE ||
         (!IsAnonymousField(field) && TIFFFieldTag(field) <= kLastGpsTag);
}

#endif

}  // namespace tiepoint
