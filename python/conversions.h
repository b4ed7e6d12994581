#pragma once

// The library's values as tuples and arrays, which the package's Python code checks and names.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <string>

#include "tiepoint/tiepoint.h"

// In the file system's encoding, so that names that are not UTF-8 come through whole.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle text, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto encoded = steal<bytes>(PyUnicode_EncodeFSDefault(text.ptr()));
    if (encoded.is_valid()) value.assign(encoded.c_str(), encoded.size());
    PyErr_Clear();
    return encoded.is_valid();
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text));
  }
};

namespace tiepoint::python {

namespace nb = nanobind;

template <class Value>
using Table = nb::ndarray<const Value, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using FeatureTables = std::tuple<Table<float>, Table<std::uint8_t>>;
using CameraTuple = std::tuple<int, int, int, std::vector<double>, bool>;

template <class Row, class Value>
std::vector<Row> RowsOf(const Table<Value>& table) {
  if (table.shape(1) * sizeof(Value) != sizeof(Row))
    throw nb::value_error("wrong number of columns");
  const auto* first = reinterpret_cast<const Row*>(table.data());
  return {first, first + table.shape(0)};
}

template <class Value, class Row>
nb::object ArrayOf(std::vector<Row> rows, std::size_t columns = sizeof(Row) / sizeof(Value)) {
  auto* held = new std::vector<Row>(std::move(rows));
  const nb::capsule owner(held,
                          [](void* it) noexcept { delete static_cast<std::vector<Row>*>(it); });
  held->reserve(1);  // Even an empty array needs an address.
  const std::size_t count = held->size() * sizeof(Row) / sizeof(Value) / columns;
  return nb::ndarray<nb::numpy, Value>(held->data(), {count, columns}, owner).cast();
}

// A descriptor is a row of its bytes.
inline Features FeaturesFrom(const FeatureTables& tables) {
  const auto& [keypoints, bytes] = tables;
  return {RowsOf<Keypoint>(keypoints), bytes.shape(1) == kSiftSize
                                           ? Descriptors(RowsOf<SiftDescriptor>(bytes))
                                           : Descriptors(RowsOf<SurfDescriptor>(bytes))};
}

inline nb::tuple ToPython(Features features) {
  const auto bytes = [](auto& rows) { return ArrayOf<std::uint8_t>(std::move(rows)); };
  return nb::make_tuple(ArrayOf<float>(std::move(features.keypoints)),
                        std::visit(bytes, features.descriptors));
}

inline nb::object ToPython(Matches matches) { return ArrayOf<std::uint32_t>(std::move(matches)); }

inline Camera CameraFrom(const CameraTuple& camera) {
  const auto& [model, width, height, params, focal_known] = camera;
  return {static_cast<CameraModel>(model), width, height, params, focal_known};
}

inline CameraTuple ToPython(const Camera& camera) {
  return {static_cast<int>(camera.model), camera.width, camera.height, camera.params,
          camera.focal_known};
}

inline nb::object ToPython(const std::optional<GpsFix>& fix) {
  if (!fix) return nb::none();
  return nb::make_tuple(fix->latitude_degrees, fix->longitude_degrees, fix->altitude_m);
}

inline nb::tuple ToPython(TwoViewGeometry geometry) {
  const std::optional<RelativePose>& pose = geometry.pose;
  return nb::make_tuple(static_cast<int>(geometry.kind), ToPython(std::move(geometry.inliers)),
                        geometry.fundamental, geometry.essential, geometry.homography,
                        pose ? nb::cast(pose->rotation) : nb::none(),
                        pose ? nb::cast(pose->translation) : nb::none());
}

// Host memory or a CUDA device's.
inline ImageView ImageFrom(const nb::ndarray<nb::ro>& array) {
  const std::size_t channels = array.ndim() == 3 ? array.shape(2) : 1;
  if (array.ndim() < 2 || array.ndim() > 3 || (channels != 1 && channels != 3))
    throw nb::value_error("an image must have the shape (height, width) or (height, width, 3)");
  const bool floats = array.dtype() == nb::dtype<float>();
  if (!floats && array.dtype() != nb::dtype<std::uint8_t>())
    throw nb::type_error("an image must be uint8, or float32 from 0 to 1");
  const auto steps = [&](std::size_t axis, std::int64_t by) {
    return array.shape(axis) <= 1 || array.stride(axis) == by;
  };
  if (array.stride(0) < 0 || !steps(1, channels) || (channels == 3 && !steps(2, 1)))
    throw nb::value_error("the pixels of a row must be contiguous; try .contiguous()");
  if (std::max(array.shape(0), array.shape(1)) > INT32_MAX)
    throw nb::value_error("the image is too large");
  using enum PixelFormat;
  const PixelFormat colour = floats ? kRgbFloat : kRgb8;
  const PixelFormat grey = floats ? kGreyFloat : kGrey8;
  const std::size_t pitch = array.shape(0) > 1 ? array.stride(0) : array.shape(1) * channels;
  return {array.data(),
          static_cast<int>(array.shape(1)),
          static_cast<int>(array.shape(0)),
          pitch * array.itemsize(),
          channels == 3 ? colour : grey,
          array.device_type() == nb::device::cuda::value};
}

}  // namespace tiepoint::python
