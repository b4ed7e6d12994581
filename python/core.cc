// The compiled module tiepoint._core. It takes and returns plain tuples and arrays; the package's
// Python files check the user's values and give the results names.

// conversions.h must come first, so that its conversion of std::string is the one in use.
// clang-format off
#include "conversions.h"
// clang-format on

#include <nanobind/stl/map.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace tiepoint::python {
namespace {

using StringRef = const std::string&;

// Runs `work` with Python's global interpreter lock released, and returns its result.
template <class Work>
auto WithoutGil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

// Holds a job's progress and messages until the waiting Python thread collects them, so that no
// worker thread needs the GIL. It also lets that thread stop the job.
class ProgressBuffer final : public Progress {
 public:
  // Each entry has a stage's name, its finished steps and its total steps.
  using StageStepCounts = std::vector<std::tuple<std::string, std::size_t, std::size_t>>;
  // Each entry tells whether the message is a warning, and has its text.
  using WarningFlagsAndMessages = std::vector<std::pair<bool, std::string>>;

  void Begin(std::string_view stage, std::size_t total, std::string_view /*unit*/) override {
    const std::lock_guard lock(mutex_);
    current_stage_ = {std::string(stage), 0, total};
    if (total > 0) pending_stage_counts_.push_back(current_stage_);
  }

  void Step() override {
    const std::lock_guard lock(mutex_);
    ++std::get<1>(current_stage_);
    // The new count overwrites the pending one, because Python shows only a stage's newest count.
    if (pending_stage_counts_.empty()) pending_stage_counts_.emplace_back();
    pending_stage_counts_.back() = current_stage_;
  }

  void Notice(std::string_view message) override { AddMessage(/*is_warning=*/false, message); }
  void Warning(std::string_view message) override { AddMessage(/*is_warning=*/true, message); }

  // Returns what has arrived since the last call.
  std::pair<StageStepCounts, WarningFlagsAndMessages> TakeUpdates() {
    const std::lock_guard lock(mutex_);
    return {std::exchange(pending_stage_counts_, {}), std::exchange(pending_messages_, {})};
  }

  void Stop() { stop_.request_stop(); }
  job::Control Control() { return {this, stop_.get_token()}; }

 private:
  void AddMessage(bool is_warning, std::string_view message) {
    const std::lock_guard lock(mutex_);
    pending_messages_.emplace_back(is_warning, message);
  }

  std::mutex mutex_;
  StageStepCounts::value_type current_stage_;
  StageStepCounts pending_stage_counts_;
  WarningFlagsAndMessages pending_messages_;
  std::stop_source stop_;
};

// An extractor's identity, and the function that returns an image's FeatureArrayTuple. In its place
// that returns a message if the job is to fail, and None if it is to end. Both are empty if the job
// has no extractor.
using ExtractorTuple = std::pair<std::string, nb::object>;

job::LearnedExtractor LearnedExtractorOf(const ExtractorTuple& extractor) {
  if (extractor.second.is_none()) return {};
  return {extractor.first, [&function = extractor.second](const ImageView& image) {
            const auto* first = static_cast<const std::uint8_t*>(image.data);
            std::vector<std::uint8_t> pixels(first, first + image.height * image.pitch_bytes);
            const nb::gil_scoped_acquire acquired;
            const nb::object found =
                function(MoveIntoNumpyArray<std::uint8_t>(std::move(pixels), image.pitch_bytes));
            if (found.is_none()) throw Interrupted();
            if (nb::isinstance<nb::str>(found)) throw Error(nb::cast<std::string>(found));
            return FeaturesFromArrays(nb::cast<FeatureArrayTuple>(found));
          }};
}

// Runs the named command on its positional arguments, and returns what --json prints.
std::string RunJob(StringRef command, const std::vector<std::string>& paths,
                   const NamedOptions& options, const ListsTuple& given, ProgressBuffer& buffer,
                   const ExtractorTuple& extractor) {
  const job::Control control = buffer.Control();
  const job::Lists lists = ListsFromTuple(given);
  const job::Path first = paths.at(0);
  const std::vector<job::Path> rest(paths.begin() + 1, paths.end());
  if (command == "match") return job::Match(first, options, control, lists).json;
  if (command == "verify") return job::Verify(first, options, control, lists).json;
  if (command == "merge") return job::Merge(first, rest, options, control, lists).json;
  if (command == "localize") return job::Localize(first, rest, options, control).json;
  if (command == "export") return job::Export(first, rest.at(0), options, control).json;
  if (command == "report")
    return job::Report(first, rest.empty() ? job::Path() : rest[0], options, control).json;
  if (command == "align") return job::Align(first, rest.at(0), options, control, lists).json;
  if (command == "import") return job::Import(first, rest.at(0), options, control, lists).json;
  const auto run = command == "run" ? job::Run : job::Extract;
  return run(first, rest.at(0), options, control, lists, LearnedExtractorOf(extractor)).json;
}

std::string PythonMessageOf(const Error& error) { return error.what(); }

// Returns the message with its first word, which is the option's name, spelled as a Python keyword.
std::string PythonMessageOf(const OptionError& error) {
  std::string message = error.what();
  std::replace(message.begin(), std::ranges::find(message, ' '), '-', '_');
  return message;
}

// Defines the Python exception `name`, and has it raised in place of the C++ type `Exception`.
template <class Exception>
nb::object BindExceptionType(nb::module_& module, const std::string& name, nb::handle bases) {
  auto type = nb::steal(PyErr_NewException(("tiepoint." + name).c_str(), bases.ptr(), nullptr));
  module.attr(name.c_str()) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* its_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Exception& error) {
          PyErr_SetObject(static_cast<PyObject*>(its_type), nb::cast(PythonMessageOf(error)).ptr());
        }
      },
      type.ptr());
  return type;
}

nb::tuple ReadPhotoAsArrays(StringRef file) {
  GreyPhoto photo = WithoutGil([&] { return ReadPhoto(file); });
  const auto image = [&](std::vector<std::uint8_t>& values) {
    return values.empty() ? nb::none()
                          : MoveIntoNumpyArray<std::uint8_t>(std::move(values), photo.camera.width);
  };
  return nb::make_tuple(image(photo.pixels), image(photo.mask), ToPython(photo.camera),
                        ToPython(photo.gps));
}

nb::tuple ExtractFeaturesFromArray(FeatureExtractor& extractor, const nb::ndarray<nb::ro>& image,
                                   const std::optional<nb::ndarray<nb::ro>>& mask) {
  const ImageView pixels = ImageViewOfArray(image);
  const ImageView allowed = mask ? ImageViewOfArray(*mask) : ImageView{};
  Features features;
  WithoutGil([&] { extractor.Extract(pixels, features, allowed); });
  return ToPython(std::move(features));
}

nb::object QuantiseDescriptorArray(const nb::ndarray<const float, nb::ndim<2>>& rows) {
  if (rows.size() > 0 && ((rows.shape(1) > 1 && rows.stride(1) != 1) ||
                          (rows.shape(0) > 1 && std::cmp_not_equal(rows.stride(0), rows.shape(1)))))
    throw nb::value_error("descriptors on a GPU must be contiguous");
  const Descriptors quantised = WithoutGil([&] {
    return QuantiseDescriptors(
        {rows.data(), rows.shape(0), rows.shape(1), rows.device_type() == nb::device::cuda::value});
  });
  const auto learned = quantised.As<LearnedDescriptor>();
  return MoveIntoNumpyArray<std::int8_t>(std::vector(learned.begin(), learned.end()));
}

// A MatchGuide as Python passes it, with the fields in the same order.
using MatchGuideTuple = std::tuple<std::optional<Matrix3>, std::optional<Matrix3>, double,
                                   std::optional<CameraTuple>, std::optional<CameraTuple>>;

nb::object MatchFeatureArrays(FeatureMatcher& matcher, const FeatureArrayTuple& first,
                              const FeatureArrayTuple& second,
                              const std::optional<MatchGuideTuple>& guide) {
  return ToPython(WithoutGil([&] {
    if (!guide) return matcher.Match(FeaturesFromArrays(first), FeaturesFromArrays(second));
    const auto& [fundamental, homography, max_error, first_camera, second_camera] = *guide;
    return matcher.Match(FeaturesFromArrays(first), FeaturesFromArrays(second),
                         {fundamental, homography, max_error, CameraFromTuple(first_camera),
                          CameraFromTuple(second_camera)});
  }));
}

nb::tuple VerifyMatchArrays(const CameraTuple& first_camera, const HostArray2d<float>& first,
                            const CameraTuple& second_camera, const HostArray2d<float>& second,
                            const HostArray2d<std::uint32_t>& matches, bool exact_cameras,
                            const NamedOptions& options) {
  VerifiedPair pair = WithoutGil([&] {
    return VerifyMatches(CameraFromTuple(first_camera), CopyArrayRows<Keypoint>(first),
                         CameraFromTuple(second_camera), CopyArrayRows<Keypoint>(second),
                         CopyArrayRows<Match>(matches), ParseVerifyOptions(options),
                         exact_cameras ? CameraTrust::kExact : CameraTrust::kPrior);
  });
  return nb::make_tuple(static_cast<int>(pair.outcome), ToPython(std::move(pair.geometry)));
}

// Implements __init__ for an extractor or a matcher. `kParse` turns named options into its own.
template <class ExtractorOrMatcher, auto kParse>
void ConstructExtractorOrMatcher(ExtractorOrMatcher* stage, const NamedOptions& options,
                                 StringRef device, int threads) {
  WithoutGil(
      [&] { new (stage) ExtractorOrMatcher(kParse(options), ChooseDevice(device), threads); });
}

// Calls the member function `kRead` of the database without the GIL, and converts its result.
template <auto kRead, class... Names>
auto ReadFromDatabaseWithoutGil(const Database& database, Names... names) {
  return ToPython(WithoutGil([&] { return (database.*kRead)(names...); }));
}

void DefineLocalizerBindings(nb::module_& module) {
  using OptionalCamera = const std::optional<CameraTuple>&;
  const auto construct = [](Localizer* storage, StringRef database, StringRef device, int threads) {
    WithoutGil([&] { new (storage) Localizer(database, ChooseDevice(device), threads); });
  };
  const auto localize_file = [](Localizer& localizer, StringRef photo, OptionalCamera camera) {
    return ToPython(
        WithoutGil([&] { return localizer.Localize(job::Path(photo), CameraFromTuple(camera)); }));
  };
  const auto localize_array = [](Localizer& localizer, const nb::ndarray<nb::ro>& image,
                                 OptionalCamera camera) {
    const ImageView pixels = ImageViewOfArray(image);
    return ToPython(
        WithoutGil([&] { return localizer.Localize(pixels, CameraFromTuple(camera)); }));
  };
  nb::class_<Localizer>(module, "Localizer")
      .def("__init__", construct)
      .def("localize_file", localize_file, nb::arg("photo"), nb::arg("camera").none())
      .def("localize_array", localize_array, nb::arg("image"), nb::arg("camera").none());
}

void DefineModuleBindings(nb::module_& module) {
  const nb::object error = BindExceptionType<Error>(module, "Error", PyExc_RuntimeError);
  BindExceptionType<OptionError>(module, "OptionError",
                                 nb::make_tuple(error, nb::handle(PyExc_ValueError)));
  BindExceptionType<DeviceMemoryError>(module, "DeviceMemoryError", error);

  const nb::call_guard<nb::gil_scoped_release> released;
  module.attr("version") = std::string(Version());
  module.attr("descriptor_layouts") = DescriptorLayouts();
  module.def("run_job", RunJob, released).def("devices", job::Devices, released);
  module.def(
      "info",
      [](StringRef database, const std::vector<std::string>& names) {
        return job::Info(database, names);
      },
      released);
  nb::class_<ProgressBuffer>(module, "ProgressBuffer")
      .def(nb::init<>())
      .def("take_updates", &ProgressBuffer::TakeUpdates)
      .def("stop", &ProgressBuffer::Stop, released);

  module.def("read_photo", ReadPhotoAsArrays).def("verify_matches", VerifyMatchArrays);
  module.def("quantise_descriptors", QuantiseDescriptorArray);
  nb::class_<FeatureExtractor>(module, "FeatureExtractor")
      .def("__init__", ConstructExtractorOrMatcher<FeatureExtractor, ParseFeatureOptions>)
      .def("extract", ExtractFeaturesFromArray, nb::arg("image"), nb::arg("mask").none());
  nb::class_<FeatureMatcher>(module, "FeatureMatcher")
      .def("__init__", ConstructExtractorOrMatcher<FeatureMatcher, ParseMatchOptions>)
      .def("match", MatchFeatureArrays, nb::arg("first"), nb::arg("second"),
           nb::arg("guide").none());
  nb::class_<Database>(module, "Database")
      .def("__init__", [](Database* storage,
                          StringRef file) { WithoutGil([&] { new (storage) Database(file); }); })
      .def("image_names", &Database::ImageNames)
      .def("verified_pairs", &Database::VerifiedPairs)
      .def("camera_of", ReadFromDatabaseWithoutGil<&Database::CameraOf, StringRef>)
      .def("gps_of", ReadFromDatabaseWithoutGil<&Database::GpsOf, StringRef>)
      .def("features_of", ReadFromDatabaseWithoutGil<&Database::FeaturesOf, StringRef>)
      .def("matches_of", ReadFromDatabaseWithoutGil<&Database::MatchesOf, StringRef, StringRef>)
      .def("geometry_of", ReadFromDatabaseWithoutGil<&Database::GeometryOf, StringRef, StringRef>)
      .def("tracks", ReadFromDatabaseWithoutGil<&Database::Tracks>)
      .def("stored_model", ReadFromDatabaseWithoutGil<&Database::StoredModel, std::size_t>);
  DefineLocalizerBindings(module);
}

}  // namespace
}  // namespace tiepoint::python

NB_MODULE(_core, module) { tiepoint::python::DefineModuleBindings(module); }
