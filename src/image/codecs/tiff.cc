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

constexpr tmsize_t kMaxTiffTileBytes = tmsize_t{1} << 30;

// Widens `count` samples to 16 bits, reading every `step`th from index `first` and writing them
// `out_step` apart. libtiff gives 16-bit samples in the machine's byte order, and other sizes
// packed from the high bit on.
void UnpackSamples(const std::uint8_t* packed, int bits, std::size_t first, std::size_t step,
                   int count, std::uint16_t* out, std::size_t out_step) {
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

// Converts from IEEE 754's 16-bit format: a sign, five bits of exponent and ten of fraction.
// Infinities become NaN.
float HalfToFloat(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  if (exponent == 31) return NAN;
  const float size = exponent == 0 ? std::ldexp(1.0f * fraction, -24)
                                   : std::ldexp(1024.0f + fraction, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

template <class Number>
Number LoadUnaligned(const std::uint8_t* bytes) {
  Number number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

template <class Number>
float LoadAsFloat(const std::uint8_t* bytes) {
  return static_cast<float>(LoadUnaligned<Number>(bytes));
}

// A function that reads the sample at an address as a float.
using SampleAsFloatLoader = float (*)(const std::uint8_t*);

// Returns how to read the file's samples as floats, or null unless they are signed, wider than 16
// bits or floating-point.
SampleAsFloatLoader SampleAsFloatLoaderOf(const TiffFile& tiff) {
  const auto bits = tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto type = tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const SampleAsFloatLoader half = [](const std::uint8_t* at) {
    return HalfToFloat(LoadUnaligned<std::uint16_t>(at));
  };
  for (const auto& [loader_type, loader_bits, loader] :
       {std::tuple(SAMPLEFORMAT_IEEEFP, 16, half),
        {SAMPLEFORMAT_IEEEFP, 32, LoadAsFloat<float>},
        {SAMPLEFORMAT_IEEEFP, 64, LoadAsFloat<double>},
        {SAMPLEFORMAT_INT, 8, LoadAsFloat<std::int8_t>},
        {SAMPLEFORMAT_INT, 16, LoadAsFloat<std::int16_t>},
        {SAMPLEFORMAT_INT, 32, LoadAsFloat<std::int32_t>},
        {SAMPLEFORMAT_UINT, 32, LoadAsFloat<std::uint32_t>}}) {
    if (loader_type == type && loader_bits == bits) return loader;
  }
  return nullptr;
}

// Returns the number of stored colour channels: 1 for grey or a palette, 3 for RGB and 4 for CMYK.
// Returns 0 for any other colour space, which libtiff must convert.
int StoredColourChannelCount(const TiffFile& tiff) {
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
    case PHOTOMETRIC_YCBCR: {
      const bool libjpeg_gives_rgb =
          tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
          tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG;
      return libjpeg_gives_rgb ? 3 : 0;
    }
    default:
      return 0;
  }
}

bool IsLossy(const TiffFile& tiff) {
  const auto compression = tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_COMPRESSION);
  return compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG;
}

// Reads a TIFF image at its own bit depth, one block at a time. A block is a tile, or a row of an
// image that has no tiles.
class TiffSampleReader {
 public:
  TiffSampleReader(std::string_view file, const TiffFile& tiff)
      : photometric_(tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_PHOTOMETRIC)),
        bits_per_sample_(tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
        samples_per_pixel_(tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
        is_planar_(tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_PLANARCONFIG) ==
                   PLANARCONFIG_SEPARATE),
        is_tiled_(TIFFIsTiled(tiff.get()) != 0),
        block_width_(tiff.TagValueOrDefault<std::uint32_t>(is_tiled_ ? TIFFTAG_TILEWIDTH
                                                                     : TIFFTAG_IMAGEWIDTH)),
        block_height_(is_tiled_ ? tiff.TagValueOrDefault<std::uint32_t>(TIFFTAG_TILELENGTH) : 1),
        load_sample_as_float_(SampleAsFloatLoaderOf(tiff)) {
    ChooseChannels(tiff);
    if (photometric_ == PHOTOMETRIC_PALETTE) {
      tiff.ThrowIfLibtiffFailed(TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &palette_red_,
                                             &palette_green_, &palette_blue_) != 0);
      layout_.max_value = 255;
      // A palette should have 16-bit entries, but some programs write 8-bit ones.
      for (const std::uint16_t* palette : {palette_red_, palette_green_, palette_blue_}) {
        if (std::ranges::max(std::span(palette, 1 << bits_per_sample_)) > 255)
          palette_to_8_bit_shift_ = 8;
      }
    }
    // Each plane gets a handle of its own, because a compressed strip can only be read in order
    // from its start.
    for (std::size_t plane = 0; plane < (is_planar_ ? used_channel_indices_.size() : 1); ++plane) {
      TIFF* handle = file_per_plane_.emplace_back(file).get();
      if (photometric_ == PHOTOMETRIC_YCBCR) {
        TIFFSetField(handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      }
      row_bytes_ = is_tiled_ ? TIFFTileRowSize(handle) : TIFFScanlineSize(handle);
      file_per_plane_.back().ThrowIfLibtiffFailed(row_bytes_ > 0 && block_height_ > 0);
      if (row_bytes_ > kMaxTiffTileBytes / block_height_)
        FailAsUnsupported("a TIFF file with tiles over 1 GiB");
      block_per_plane_.push_back(MakeLargeBuffer<std::uint8_t>(row_bytes_ * block_height_));
    }
  }

  void Read(DecoderCanvas& canvas) {
    const TiffFile& tiff = file_per_plane_.front();
    canvas.Start(tiff.TagValueOrDefault<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                 tiff.TagValueOrDefault<std::uint32_t>(TIFFTAG_IMAGELENGTH), layout_);
    unpacked_row_.resize(used_channel_indices_.size() * canvas.width());
    grey_or_rgb_row_.resize(layout_.channels() * canvas.width());
    for (std::int64_t top = 0; top < canvas.height(); top += block_height_) {
      for (std::int64_t left = 0; left < canvas.width(); left += block_width_) {
        ReadTileOrScanline(left, top);
        const int count = static_cast<int>(std::min(block_width_, canvas.width() - left));
        for (int row = 0; row < std::min(block_height_, canvas.height() - top); ++row) {
          PutRowOnCanvas(
              row, {.y = static_cast<int>(top + row), .x = static_cast<int>(left), .count = count},
              canvas);
        }
      }
    }
  }

 private:
  // Decides which stored channels to use, and the layout in which the canvas gets them.
  void ChooseChannels(const TiffFile& tiff) {
    const int colour_channels = StoredColourChannelCount(tiff);
    if (samples_per_pixel_ < colour_channels)
      FailAsDamaged("TIFF", "it has too few channels for its colours");
    for (int channel = 0; channel < colour_channels; ++channel)
      used_channel_indices_.push_back(channel);
    layout_ = {
        .colour_channels = colour_channels > 1 || photometric_ == PHOTOMETRIC_PALETTE ? 3 : 1,
        .max_value = load_sample_as_float_ != nullptr ? kMaxValueMeaningFloatSamples
                                                      : (1 << bits_per_sample_) - 1,
        .is_lossy = IsLossy(tiff)};
    std::uint16_t extras = 0;
    const std::uint16_t* meanings = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    for (int extra = 0; extra < extras && !layout_.has_alpha; ++extra) {
      layout_.has_alpha = meanings[extra] != EXTRASAMPLE_UNSPECIFIED;
      if (layout_.has_alpha) used_channel_indices_.push_back(samples_per_pixel_ - extras + extra);
    }
  }

  void ReadTileOrScanline(std::uint32_t left, std::uint32_t top) {
    for (std::size_t plane = 0; plane < file_per_plane_.size(); ++plane) {
      TIFF* handle = file_per_plane_[plane].get();
      void* block = block_per_plane_[plane].get();
      const tmsize_t result =
          is_tiled_ ? TIFFReadTile(handle, block, left, top, 0, used_channel_indices_[plane])
                    : TIFFReadScanline(handle, block, top, used_channel_indices_[plane]);
      file_per_plane_[plane].ThrowIfLibtiffFailed(result > 0);
    }
  }

  // Puts one row of the current block on the canvas.
  void PutRowOnCanvas(int row, const PixelRun& run, DecoderCanvas& canvas) {
    if (load_sample_as_float_ == nullptr) {
      UnpackRowTo16Bits(row, run.count);
      canvas.PutPixels(ConvertRowToGreyOrRgb(run.count), run);
      return;
    }
    float_row_.resize(used_channel_indices_.size() * run.count);
    const std::size_t bytes = bits_per_sample_ / 8;
    for (std::size_t i = 0; i < used_channel_indices_.size(); ++i) {
      const std::uint8_t* in = block_per_plane_[is_planar_ ? i : 0].get() + row * row_bytes_ +
                               (is_planar_ ? 0 : used_channel_indices_[i] * bytes);
      const float sign = photometric_ == PHOTOMETRIC_MINISWHITE && i == 0 ? -1 : 1;
      for (int x = 0; x < run.count; ++x, in += (is_planar_ ? 1 : samples_per_pixel_) * bytes)
        float_row_[x * used_channel_indices_.size() + i] = sign * load_sample_as_float_(in);
    }
    canvas.PutPixels(float_row_.data(), run);
  }

  void UnpackRowTo16Bits(int row, int count) {
    for (std::size_t i = 0; i < used_channel_indices_.size(); ++i) {
      UnpackSamples(block_per_plane_[is_planar_ ? i : 0].get() + row * row_bytes_, bits_per_sample_,
                    is_planar_ ? 0 : used_channel_indices_[i], is_planar_ ? 1 : samples_per_pixel_,
                    count, &unpacked_row_[i], used_channel_indices_.size());
    }
  }

  // Returns the first `count` pixels of the unpacked row in the canvas's layout: inverted grey,
  // palette indices and CMYK become plain grey or RGB.
  const std::uint16_t* ConvertRowToGreyOrRgb(int count) {
    if (photometric_ != PHOTOMETRIC_MINISWHITE && photometric_ != PHOTOMETRIC_PALETTE &&
        photometric_ != PHOTOMETRIC_SEPARATED) {
      return unpacked_row_.data();
    }
    const std::uint32_t full = (1 << bits_per_sample_) - 1;
    const std::uint16_t* in = unpacked_row_.data();
    std::uint16_t* out = grey_or_rgb_row_.data();
    for (int i = 0; i < count; ++i, in += used_channel_indices_.size()) {
      if (photometric_ == PHOTOMETRIC_MINISWHITE) {
        *out++ = full - *in;
      } else if (photometric_ == PHOTOMETRIC_PALETTE) {
        for (const std::uint16_t* palette : {palette_red_, palette_green_, palette_blue_})
          *out++ = palette[*in] >> palette_to_8_bit_shift_;
      } else {
        for (int ink = 0; ink < 3; ++ink)
          *out++ = ((full - in[ink]) * (full - in[3]) + full / 2) / full;
      }
      if (layout_.has_alpha)
        *out++ = in[used_channel_indices_.size() - 1] * std::uint64_t(layout_.max_value) / full;
    }
    return grey_or_rgb_row_.data();
  }

  // The PhotometricInterpretation tag, which names the colour space.
  int photometric_;
  int bits_per_sample_;
  // The right shift that brings a palette entry to 8 bits.
  int palette_to_8_bit_shift_ = 0;
  int samples_per_pixel_;
  // This is true if each channel is stored apart from the others.
  bool is_planar_;
  bool is_tiled_;
  std::int64_t block_width_;
  std::int64_t block_height_;
  // The reader of samples that go to the canvas as floats, or null for unsigned ones of up to 16
  // bits.
  SampleAsFloatLoader load_sample_as_float_;
  tmsize_t row_bytes_ = 0;
  // The indices of the stored channels that are used: the colours, and then any alpha.
  std::vector<int> used_channel_indices_;
  PixelSampleLayout layout_;
  const std::uint16_t* palette_red_ = nullptr;
  const std::uint16_t* palette_green_ = nullptr;
  const std::uint16_t* palette_blue_ = nullptr;
  // One handle for each used plane of a planar file, or a single one for an interleaved file.
  std::deque<TiffFile> file_per_plane_;
  // The current block of each plane, as libtiff decoded it.
  std::vector<LargeBuffer<std::uint8_t>> block_per_plane_;
  std::vector<std::uint16_t> unpacked_row_;
  std::vector<std::uint16_t> grey_or_rgb_row_;
  std::vector<float> float_row_;
};

// Reads the image through libtiff's conversion to RGBA, which gives only 8 bits. It serves Lab,
// YCbCr and files that name no colour space.
void ReadThroughRgba(const TiffFile& tiff, DecoderCanvas& canvas) {
  std::array<char, 1024> cause{};
  TIFFRGBAImage image{};
  if (TIFFRGBAImageBegin(&image, tiff.get(), /*stoponerr=*/1, cause.data()) == 0) {
    FailAsUnsupported(fmt::format("a TIFF file with unusual colours ({})", cause.data()));
  }
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> owner(&image, TIFFRGBAImageEnd);
  // Asking for the file's own orientation keeps libtiff from flipping the pixels.
  image.req_orientation = image.orientation;
  canvas.Start(image.width, image.height,
               {.colour_channels = 3, .has_alpha = true, .is_lossy = IsLossy(tiff)});

  const bool tiled = TIFFIsTiled(tiff.get()) != 0;
  const int band_rows = static_cast<int>(std::clamp(
      tiff.TagValueOrDefault<std::uint32_t>(tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP), 1U,
      image.height));
  const auto band = MakeLargeBuffer<std::uint32_t>(std::size_t{image.width} * band_rows);
  std::vector<std::uint8_t> row(std::size_t{4} * image.width);
  for (int y = 0; y < canvas.height(); ++y) {
    if (y % band_rows == 0) {
      image.row_offset = y;
      const int rows = std::min(band_rows, canvas.height() - y);
      tiff.ThrowIfLibtiffFailed(TIFFRGBAImageGet(&image, band.get(), image.width, rows) != 0);
    }
    const std::uint32_t* pixels = band.get() + std::size_t{image.width} * (y % band_rows);
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = pixels[i / 4] >> 8 * (i % 4);
    canvas.PutPixels(row.data(), {.y = y, .count = canvas.width()});
  }
}

// Throws if the image is only a preview, or has a compression or a sample type that cannot be read.
void RequireSupportedTiff(const TiffFile& tiff) {
  if ((tiff.TagValueOrDefault<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0) {
    Fail("its first image is only a preview, as in a RAW file; develop it to JPEG or TIFF");
  }
  const auto compression = tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0) {
    FailAsUnsupported(fmt::format("a TIFF file with compression {}", compression));
  }
  const auto bits = tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto type = tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const bool is_unsigned = type == SAMPLEFORMAT_UINT || type == SAMPLEFORMAT_VOID;
  const bool is_grey_or_rgb =
      tiff.TagValueOrDefault<std::uint16_t>(TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_RGB &&
      StoredColourChannelCount(tiff) > 0;
  if (is_grey_or_rgb && SampleAsFloatLoaderOf(tiff) != nullptr) return;
  if (bits < 1 || bits > 16 || !is_unsigned) {
    const char* kind = "";
    if (!is_unsigned) kind = type == SAMPLEFORMAT_INT ? " signed" : " floating-point";
    FailAsUnsupported(fmt::format("a TIFF file of {}-bit{} values", bits, kind));
  }
}

}  // namespace

PhotoMetadata DecodeTiff(std::string_view file, DecoderCanvas& canvas) {
  const TiffFile tiff(file);
  RequireSupportedTiff(tiff);
  if (StoredColourChannelCount(tiff) > 0) {
    TiffSampleReader(file, tiff).Read(canvas);
  } else {
    ReadThroughRgba(tiff, canvas);
  }
  TiffFile photo(file);
  photo.EnterDirectory(TIFFTAG_EXIFIFD);
  TiffFile gps(file);
  gps.EnterDirectory(TIFFTAG_GPSIFD);
  std::uint32_t xmp_size = 0;
  const char* xmp = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_XMLPACKET, &xmp_size, &xmp);
  return WithXmp(InterpretExif(tiff, photo, gps, canvas.width(), canvas.height()), {xmp, xmp_size},
                 canvas.width(), canvas.height());
}

}  // namespace tiepoint
