#pragma once

// Converts the library's values to and from plain tuples and arrays. The package's Python code
// checks those, and gives their parts names.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "tiepoint/tiepoint.h"

// Converts strings in the file system's encoding, so that names that are not UTF-8 survive.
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

// A contiguous two-dimensional array in host memory.
template <class Value>
using HostArray2d = nb::ndarray<const Value, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
// An image's keypoints, the bytes of its descriptors, and the number of their FeatureType.
using FeatureArrayTuple = std::tuple<HostArray2d<float>, HostArray2d<std::uint8_t>, std::size_t>;
// A camera's model, width, height and parameters, and whether its focal length is known.
using CameraTuple = std::tuple<int, int, int, std::vector<double>, bool>;

// Copies each row of the table into a Row, which must be of the same size.
template <class Row, class Value>
std::vector<Row> CopyArrayRows(const HostArray2d<Value>& table) {
  if (table.shape(1) * sizeof(Value) != sizeof(Row))
    throw nb::value_error("wrong number of columns");
  const auto* first = reinterpret_cast<const Row*>(table.data());
  return {first, first + table.shape(0)};
}

// Returns a NumPy array of Value that owns the rows, without copying them.
template <class Value, class Row>
nb::object MoveIntoNumpyArray(std::vector<Row> rows,
                              // NOLINTNEXTLINE(bugprone-sizeof-expression): a row may be one value.
                              std::size_t columns = sizeof(Row) / sizeof(Value)) {
  auto* held = new std::vector<Row>(std::move(rows));
  const nb::capsule owner(held,
                          [](void* it) noexcept { delete static_cast<std::vector<Row>*>(it); });
  held->reserve(1);  // Even an empty array needs an address.
  const std::size_t count = held->size() * sizeof(Row) / sizeof(Value) / columns;
  return nb::ndarray<nb::numpy, Value>(held->data(), {count, columns}, owner).cast();
}

// Returns, for each feature type in order, the NumPy type of its elements, their number, and
// whether a sign follows them.
inline std::vector<std::tuple<std::string, int, bool>> DescriptorLayouts() {
  std::vector<std::tuple<std::string, int, bool>> layouts;
  layouts.reserve(kDescriptorLayouts.size());
  for (const auto& [element, width, has_sign] : kDescriptorLayouts) {
    layouts.emplace_back(element == ElementType::kInt8 ? "int8" : "uint8", width, has_sign);
  }
  return layouts;
}

inline Features FeaturesFromArrays(const FeatureArrayTuple& tables) {
  const auto& [keypoints, bytes, type] = tables;
  if (bytes.shape(1) != kDescriptorLayouts.at(type).row_bytes())
    throw nb::value_error("wrong number of columns");
  Descriptors descriptors(static_cast<FeatureType>(type), bytes.shape(0));
  std::copy_n(bytes.data(), bytes.size(), descriptors.bytes().begin());
  return {CopyArrayRows<Keypoint>(keypoints), std::move(descriptors)};
}

inline nb::tuple ToPython(Features features) {
  const Descriptors& descriptors = features.descriptors;
  std::vector<std::uint8_t> bytes(descriptors.bytes().begin(), descriptors.bytes().end());
  return nb::make_tuple(
      MoveIntoNumpyArray<float>(std::move(features.keypoints)),
      MoveIntoNumpyArray<std::uint8_t>(std::move(bytes), descriptors.layout().row_bytes()),
      static_cast<int>(descriptors.type()));
}

inline nb::object ToPython(Matches matches) {
  return MoveIntoNumpyArray<std::uint32_t>(std::move(matches));
}

inline Camera CameraFromTuple(const CameraTuple& camera) {
  const auto& [model, width, height, params, focal_known] = camera;
  return {static_cast<CameraModel>(model), width, height, params, focal_known};
}

inline std::optional<Camera> CameraFromTuple(const std::optional<CameraTuple>& camera) {
  return camera ? std::optional(CameraFromTuple(*camera)) : std::nullopt;
}

// The fields of job::Lists. A pose is a name, a quaternion, a translation and perhaps a camera.
using PoseTuple = std::tuple<std::string, std::array<double, 4>, std::array<double, 3>,
                             std::optional<CameraTuple>>;
using ListsTuple =
    std::tuple<decltype(job::Lists::image_list), decltype(job::Lists::pair_list),
               std::optional<std::vector<PoseTuple>>,
               std::optional<std::vector<std::pair<std::string, std::array<double, 3>>>>,
               decltype(job::Lists::exclude_pairs), decltype(job::Lists::keep_pairs)>;

inline job::Lists ListsFromTuple(const ListsTuple& tuple) {
  const auto& [image_list, pair_list, poses, positions, exclude_pairs, keep_pairs] = tuple;
  job::Lists lists{.image_list = image_list,
                   .pair_list = pair_list,
                   .exclude_pairs = exclude_pairs,
                   .keep_pairs = keep_pairs};
  if (poses) {
    std::vector<KnownPose>& known = lists.poses.emplace();
    for (const auto& [name, rotation, translation, camera] : *poses)
      known.push_back({name, {rotation, translation}, CameraFromTuple(camera)});
  }
  if (positions) {
    std::vector<KnownPosition>& known = lists.positions.emplace();
    for (const auto& [name, position] : *positions) known.push_back({name, position});
  }
  return lists;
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

inline nb::tuple ToPython(TrackObservations tracks) {
  return nb::make_tuple(MoveIntoNumpyArray<std::uint32_t>(std::move(tracks.track)),
                        MoveIntoNumpyArray<std::uint32_t>(std::move(tracks.image)),
                        MoveIntoNumpyArray<std::uint32_t>(std::move(tracks.feature)),
                        MoveIntoNumpyArray<float>(std::move(tracks.xy)));
}

// Each row of the poses is a quaternion and then a translation.
inline nb::tuple ToPython(Model model) {
  std::vector<CameraTuple> cameras;
  cameras.reserve(model.cameras.size());
  for (const Camera& camera : model.cameras) cameras.push_back(ToPython(camera));
  return nb::make_tuple(model.names, MoveIntoNumpyArray<double>(std::move(model.poses)), cameras,
                        MoveIntoNumpyArray<double>(std::move(model.points)),
                        MoveIntoNumpyArray<std::uint8_t>(std::move(model.colours)),
                        MoveIntoNumpyArray<float>(std::move(model.errors_px)),
                        ToPython(std::move(model.observations)));
}

inline nb::tuple ToPython(Localization result) {
  const std::optional<AbsolutePose>& pose = result.pose;
  return nb::make_tuple(
      static_cast<int>(result.outcome), pose ? nb::cast(pose->rotation) : nb::none(),
      pose ? nb::cast(pose->translation) : nb::none(),
      result.camera ? nb::cast(ToPython(*result.camera)) : nb::none(), result.is_camera_estimated,
      MoveIntoNumpyArray<float>(std::move(result.inlier_xy)),
      MoveIntoNumpyArray<std::uint32_t>(std::move(result.inlier_points)));
}

// Returns a view of the array's pixels, which may be in host memory or on a CUDA device.
inline ImageView ImageViewOfArray(const nb::ndarray<nb::ro>& array) {
  const std::size_t channels = array.ndim() == 3 ? array.shape(2) : 1;
  if (array.ndim() < 2 || array.ndim() > 3 || (channels != 1 && channels != 3))
    throw nb::value_error("an image must have the shape (height, width) or (height, width, 3)");
  const bool floats = array.dtype() == nb::dtype<float>();
  if (!floats && array.dtype() != nb::dtype<std::uint8_t>())
    throw nb::type_error("an image must be uint8, or float32 from 0 to 1");
  const auto has_stride = [&](std::size_t axis, std::int64_t stride) {
    return array.shape(axis) <= 1 || array.stride(axis) == stride;
  };
  if (array.stride(0) < 0 || !has_stride(1, channels) || (channels == 3 && !has_stride(2, 1)))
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
