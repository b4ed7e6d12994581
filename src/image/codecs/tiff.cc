#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <span>
#include <vector>

#include "image/codecs/decoders.h"
#include "image/codecs/tiff_file.h"

namespace tiepoint {
namespace {

constexpr tmsize_t kMostTileBytes = tmsize_t{1} << 30;

// libtiff gives 16-bit samples in the machine's order, and the others packed from the high bit on.
// Writes `count` samples `out_step` apart, taking one in `step` from number `first` on.
void Unpack(const std::uint8_t* packed, int bits, std::size_t first, std::size_t step, int count,
            std::uint16_t* out, std::size_t out_step) {
  if (bits == 8) {
    for (int i = 0; i < count; ++i) out[i * out_step] = packed[first + i * step];
  } else if (bits == 16) {
    for (int i = 0; i < count; ++i)
      std::memcpy(out + i * out_step, packed + 2 * (first + i * step), 2);
  } else {
    for (int i = 0; i < count; ++i) {
      const std::size_t start = (first + i * step) * bits;
      const std::size_t end = start + bits;
      std::uint32_t window = 0;
      for (std::size_t byte = start / 8; 8 * byte < end; ++byte)
        window = window << 8 | packed[byte];
      out[i * out_step] = window >> (8 - end % 8) % 8 & ((1 << bits) - 1);
    }
  }
}

// Converts IEEE 754's 16-bit format: a sign, five bits of exponent and ten of fraction.
float FromHalf(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  if (exponent == 31) return NAN;
  const float size = exponent == 0 ? std::ldexp(1.0f * fraction, -24)
                                   : std::ldexp(1024.0f + fraction, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

template <class Number>
Number Load(const std::uint8_t* bytes) {
  Number number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

template <class Number>
float LoadAsFloat(const std::uint8_t* bytes) {
  return static_cast<float>(Load<Number>(bytes));
}

using FloatLoader = float (*)(const std::uint8_t*);

// Returns how to read the file's samples as floats, or null unless they are signed, wider than 16
// bits or floating-point.
FloatLoader FloatLoaderOf(const TiffFile& tiff) {
  const auto bits = tiff.Field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto type = tiff.Field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const FloatLoader half = [](const std::uint8_t* at) { return FromHalf(Load<std::uint16_t>(at)); };
  for (const auto& [its_type, its_bits, loader] :
       {std::tuple(SAMPLEFORMAT_IEEEFP, 16, half),
        {SAMPLEFORMAT_IEEEFP, 32, LoadAsFloat<float>},
        {SAMPLEFORMAT_IEEEFP, 64, LoadAsFloat<double>},
        {SAMPLEFORMAT_INT, 8, LoadAsFloat<std::int8_t>},
        {SAMPLEFORMAT_INT, 16, LoadAsFloat<std::int16_t>},
        {SAMPLEFORMAT_INT, 32, LoadAsFloat<std::int32_t>},
        {SAMPLEFORMAT_UINT, 32, LoadAsFloat<std::uint32_t>}}) {
    if (its_type == type && its_bits == bits) return loader;
  }
  return nullptr;
}

// 0 if the samples are not greys, places in a palette, lights or inks.
int ColourChannels(const TiffFile& tiff) {
  std::uint16_t photometric = 0;
  if (TIFFGetField(tiff.get(), TIFFTAG_PHOTOMETRIC, &photometric) == 0) return 0;
  switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE:
      return 1;
    case PHOTOMETRIC_RGB:
      return 3;
    case PHOTOMETRIC_SEPARATED:
      return 4;
    case PHOTOMETRIC_YCBCR:  // libjpeg turns it into RGB.
      return tiff.Field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
                     tiff.Field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG
                 ? 3
                 : 0;
    default:
      return 0;
  }
}

bool IsLossy(const TiffFile& tiff) {
  const auto compression = tiff.Field<std::uint16_t>(TIFFTAG_COMPRESSION);
  return compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG;
}

// Reads a row or a tile at a time, at the file's own depth.
class SampleReader {
 public:
  SampleReader(std::string_view file, const TiffFile& tiff)
      : photometric_(tiff.Field<std::uint16_t>(TIFFTAG_PHOTOMETRIC)),
        bits_(tiff.Field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
        stored_samples_(tiff.Field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
        planar_(tiff.Field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE),
        tiled_(TIFFIsTiled(tiff.get()) != 0),
        block_width_(tiff.Field<std::uint32_t>(tiled_ ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH)),
        block_height_(tiled_ ? tiff.Field<std::uint32_t>(TIFFTAG_TILELENGTH) : 1),
        load_float_(FloatLoaderOf(tiff)) {
    ChooseChannels(tiff);
    if (photometric_ == PHOTOMETRIC_PALETTE) {
      tiff.Check(TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &red_, &green_, &blue_) != 0);
      layout_.white = 255;
      // Some programs write 8 bits where the format has 16.
      for (const std::uint16_t* palette : {red_, green_, blue_}) {
        if (std::ranges::max(std::span(palette, 1 << bits_)) > 255) palette_shift_ = 8;
      }
    }
    // A handle for each plane, because a compressed strip can only be read from its start on.
    for (std::size_t plane = 0; plane < (planar_ ? channels_.size() : 1); ++plane) {
      TIFF* handle = planes_.emplace_back(file).get();
      if (photometric_ == PHOTOMETRIC_YCBCR) {
        TIFFSetField(handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      }
      row_bytes_ = tiled_ ? TIFFTileRowSize(handle) : TIFFScanlineSize(handle);
      planes_.back().Check(row_bytes_ > 0 && block_height_ > 0);
      if (row_bytes_ > kMostTileBytes / block_height_)
        FailAsUnsupported("a TIFF file with tiles over 1 GiB");
      blocks_.push_back(MakeLargeBuffer<std::uint8_t>(row_bytes_ * block_height_));
    }
  }

  void Read(Canvas& canvas) {
    const TiffFile& tiff = planes_.front();
    canvas.Start(tiff.Field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                 tiff.Field<std::uint32_t>(TIFFTAG_IMAGELENGTH), layout_);
    stored_.resize(channels_.size() * canvas.width());
    converted_.resize(layout_.samples() * canvas.width());
    for (std::int64_t top = 0; top < canvas.height(); top += block_height_) {
      for (std::int64_t left = 0; left < canvas.width(); left += block_width_) {
        ReadBlock(left, top);
        const int count = static_cast<int>(std::min(block_width_, canvas.width() - left));
        for (int row = 0; row < std::min(block_height_, canvas.height() - top); ++row) {
          PutRow(row,
                 {.y = static_cast<int>(top + row), .x = static_cast<int>(left), .count = count},
                 canvas);
        }
      }
    }
  }

 private:
  void ChooseChannels(const TiffFile& tiff) {
    const int colours = ColourChannels(tiff);
    if (stored_samples_ < colours) FailAsDamaged("TIFF", "it has too few channels for its colours");
    for (int channel = 0; channel < colours; ++channel) channels_.push_back(channel);
    layout_ = {.colours = colours > 1 || photometric_ == PHOTOMETRIC_PALETTE ? 3 : 1,
               .white = load_float_ != nullptr ? kNoWhite : (1 << bits_) - 1,
               .lossy = IsLossy(tiff)};
    std::uint16_t extras = 0;
    const std::uint16_t* meanings = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    for (int extra = 0; extra < extras && !layout_.alpha; ++extra) {
      layout_.alpha = meanings[extra] != EXTRASAMPLE_UNSPECIFIED;
      if (layout_.alpha) channels_.push_back(stored_samples_ - extras + extra);
    }
  }

  void ReadBlock(std::uint32_t left, std::uint32_t top) {
    for (std::size_t plane = 0; plane < planes_.size(); ++plane) {
      TIFF* handle = planes_[plane].get();
      void* block = blocks_[plane].get();
      planes_[plane].Check((tiled_ ? TIFFReadTile(handle, block, left, top, 0, channels_[plane])
                                   : TIFFReadScanline(handle, block, top, channels_[plane])) > 0);
    }
  }

  void PutRow(int row, const PixelRun& run, Canvas& canvas) {
    if (load_float_ == nullptr) {
      UnpackRow(row, run.count);
      return canvas.Put(Converted(run.count), run);
    }
    floats_.resize(channels_.size() * run.count);
    const std::size_t bytes = bits_ / 8;
    for (std::size_t i = 0; i < channels_.size(); ++i) {
      const std::uint8_t* in =
          blocks_[planar_ ? i : 0].get() + row * row_bytes_ + (planar_ ? 0 : channels_[i] * bytes);
      const float sign = photometric_ == PHOTOMETRIC_MINISWHITE && i == 0 ? -1 : 1;
      for (int x = 0; x < run.count; ++x, in += (planar_ ? 1 : stored_samples_) * bytes)
        floats_[x * channels_.size() + i] = sign * load_float_(in);
    }
    canvas.Put(floats_.data(), run);
  }

  void UnpackRow(int row, int count) {
    for (std::size_t i = 0; i < channels_.size(); ++i) {
      Unpack(blocks_[planar_ ? i : 0].get() + row * row_bytes_, bits_, planar_ ? 0 : channels_[i],
             planar_ ? 1 : stored_samples_, count, &stored_[i], channels_.size());
    }
  }

  // The unpacked row in the canvas's layout.
  const std::uint16_t* Converted(int count) {
    if (photometric_ != PHOTOMETRIC_MINISWHITE && photometric_ != PHOTOMETRIC_PALETTE &&
        photometric_ != PHOTOMETRIC_SEPARATED) {
      return stored_.data();
    }
    const std::uint32_t full = (1 << bits_) - 1;
    const std::uint16_t* in = stored_.data();
    std::uint16_t* out = converted_.data();
    for (int i = 0; i < count; ++i, in += channels_.size()) {
      if (photometric_ == PHOTOMETRIC_MINISWHITE) {
        *out++ = full - *in;
      } else if (photometric_ == PHOTOMETRIC_PALETTE) {
        for (const std::uint16_t* palette : {red_, green_, blue_})
          *out++ = palette[*in] >> palette_shift_;
      } else {
        for (int ink = 0; ink < 3; ++ink)
          *out++ = ((full - in[ink]) * (full - in[3]) + full / 2) / full;
      }
      if (layout_.alpha) *out++ = in[channels_.size() - 1] * std::uint64_t(layout_.white) / full;
    }
    return converted_.data();
  }

  int photometric_;
  int bits_;
  int palette_shift_ = 0;
  int stored_samples_;
  bool planar_;
  bool tiled_;
  std::int64_t block_width_;  // A block is a tile or a row.
  std::int64_t block_height_;
  FloatLoader load_float_;
  tmsize_t row_bytes_ = 0;
  std::vector<int> channels_;  // Those of the stored samples that are used: colours, then alpha.
  SampleLayout layout_;
  const std::uint16_t* red_ = nullptr;
  const std::uint16_t* green_ = nullptr;
  const std::uint16_t* blue_ = nullptr;
  std::deque<TiffFile> planes_;
  std::vector<LargeBuffer<std::uint8_t>> blocks_;
  std::vector<std::uint16_t> stored_;
  std::vector<std::uint16_t> converted_;
  std::vector<float> floats_;
};

// For Lab, YCbCr and files that do not say. libtiff's conversion gives only 8 bits.
void ReadThroughRgba(const TiffFile& tiff, Canvas& canvas) {
  std::array<char, 1024> cause{};
  TIFFRGBAImage image{};
  if (TIFFRGBAImageBegin(&image, tiff.get(), 1, cause.data()) == 0) {
    FailAsUnsupported(fmt::format("a TIFF file with unusual colours ({})", cause.data()));
  }
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> owner(&image, TIFFRGBAImageEnd);
  image.req_orientation = image.orientation;  // So that nothing is flipped.
  canvas.Start(image.width, image.height, {.colours = 3, .alpha = true, .lossy = IsLossy(tiff)});

  const bool tiled = TIFFIsTiled(tiff.get()) != 0;
  const int band_rows = static_cast<int>(
      std::clamp(tiff.Field<std::uint32_t>(tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP), 1U,
                 image.height));
  const auto band = MakeLargeBuffer<std::uint32_t>(std::size_t{image.width} * band_rows);
  std::vector<std::uint8_t> row(std::size_t{4} * image.width);
  for (int y = 0; y < canvas.height(); ++y) {
    if (y % band_rows == 0) {
      image.row_offset = y;
      const int rows = std::min(band_rows, canvas.height() - y);
      tiff.Check(TIFFRGBAImageGet(&image, band.get(), image.width, rows) != 0);
    }
    const std::uint32_t* pixels = band.get() + std::size_t{image.width} * (y % band_rows);
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = pixels[i / 4] >> 8 * (i % 4);
    canvas.Put(row.data(), {.y = y, .count = canvas.width()});
  }
}

void CheckSupported(const TiffFile& tiff) {
  if ((tiff.Field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0) {
    Fail("its first image is only a preview, as in a RAW file; develop it to JPEG or TIFF");
  }
  const auto compression = tiff.Field<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0) {
    FailAsUnsupported(fmt::format("a TIFF file with compression {}", compression));
  }
  const auto bits = tiff.Field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto type = tiff.Field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const bool is_unsigned = type == SAMPLEFORMAT_UINT || type == SAMPLEFORMAT_VOID;
  const bool is_grey_or_rgb =
      tiff.Field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_RGB && ColourChannels(tiff) > 0;
  if (is_grey_or_rgb && FloatLoaderOf(tiff) != nullptr) return;
  if (bits < 1 || bits > 16 || !is_unsigned) {
    const char* kind = is_unsigned ? "" : type == SAMPLEFORMAT_INT ? " signed" : " floating-point";
    FailAsUnsupported(fmt::format("a TIFF file of {}-bit{} values", bits, kind));
  }
}

}  // namespace

PhotoMetadata DecodeTiff(std::string_view file, Canvas& canvas) {
  const TiffFile tiff(file);
  CheckSupported(tiff);
  ColourChannels(tiff) > 0 ? SampleReader(file, tiff).Read(canvas) : ReadThroughRgba(tiff, canvas);
  TiffFile photo(file);
  photo.Enter(TIFFTAG_EXIFIFD);
  TiffFile gps(file);
  gps.Enter(TIFFTAG_GPSIFD);
  return InterpretExif(tiff, photo, gps, canvas.width(), canvas.height());
}

}  // namespace tiepoint
