// clang-format off
#include "conversions.h"  // First, for its strings.
// clang-format on

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace tiepoint::python {
namespace {

using Text = const std::string&;

template <class Work>
auto WithoutGil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

// Keeps a job's news for the Python thread that waits for it, so that no worker needs the GIL.
class Watcher final : public Progress {
 public:
  using Stages = std::vector<std::tuple<std::string, std::size_t, std::size_t>>;  // Done, total.
  using Messages = std::vector<std::pair<bool, std::string>>;  // Whether each is a warning.

  void Begin(std::string_view stage, std::size_t total, std::string_view /*unit*/) override {
    const std::lock_guard lock(mutex_);
    stage_ = {std::string(stage), 0, total};
    if (total > 0) stages_.push_back(stage_);
  }

  void Step() override {
    const std::lock_guard lock(mutex_);
    ++std::get<1>(stage_);
    (stages_.empty() ? stages_.emplace_back() : stages_.back()) = stage_;
  }

  void Notice(std::string_view message) override { Say(false, message); }
  void Warning(std::string_view message) override { Say(true, message); }

  std::pair<Stages, Messages> TakeNews() {
    const std::lock_guard lock(mutex_);
    return {std::exchange(stages_, {}), std::exchange(messages_, {})};
  }

  void Stop() { stop_.request_stop(); }
  job::Control Control() { return {this, stop_.get_token()}; }

 private:
  void Say(bool is_warning, std::string_view message) {
    const std::lock_guard lock(mutex_);
    messages_.emplace_back(is_warning, message);
  }

  std::mutex mutex_;
  Stages::value_type stage_;
  Stages stages_;
  Messages messages_;
  std::stop_source stop_;
};

std::string RunJob(Text command, const std::vector<std::string>& paths, const NamedOptions& options,
                   Watcher& watcher) {
  const job::Control control = watcher.Control();
  if (command == "match") return job::Match(paths.at(0), options, control).json;
  if (command == "verify") return job::Verify(paths.at(0), options, control).json;
  if (command == "merge")
    return job::Merge(paths.at(0), {paths.begin() + 1, paths.end()}, options, control).json;
  const std::map<std::string, decltype(&job::Run)> from_two_paths{{"run", job::Run},
                                                                  {"extract", job::Extract},
                                                                  {"import", job::Import},
                                                                  {"export", job::Export},
                                                                  {"report", job::Report}};
  return from_two_paths.at(command)(paths.at(0), paths.at(1), options, control).json;
}

std::string MessageOf(const Error& error) { return error.what(); }

// It begins with the option's name, which in Python has underscores.
std::string MessageOf(const OptionError& error) {
  std::string message = error.what();
  std::replace(message.begin(), std::ranges::find(message, ' '), '-', '_');
  return message;
}

template <class Exception>
nb::object BindError(nb::module_& module, const std::string& name, nb::handle bases) {
  auto type = nb::steal(PyErr_NewException(("tiepoint." + name).c_str(), bases.ptr(), nullptr));
  module.attr(name.c_str()) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* its_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Exception& error) {
          PyErr_SetObject(static_cast<PyObject*>(its_type), nb::cast(MessageOf(error)).ptr());
        }
      },
      type.ptr());
  return type;
}

nb::tuple ReadPhotoAsArrays(Text file) {
  GreyPhoto photo = WithoutGil([&] { return ReadPhoto(file); });
  const auto image = [&](std::vector<std::uint8_t>& values) {
    return values.empty() ? nb::none()
                          : ArrayOf<std::uint8_t>(std::move(values), photo.camera.width);
  };
  return nb::make_tuple(image(photo.pixels), image(photo.mask), ToPython(photo.camera),
                        ToPython(photo.gps));
}

nb::tuple ExtractFromArray(FeatureExtractor& extractor, const nb::ndarray<nb::ro>& image,
                           const std::optional<nb::ndarray<nb::ro>>& mask) {
  const ImageView pixels = ImageFrom(image);
  const ImageView allowed = mask ? ImageFrom(*mask) : ImageView{};
  Features features;
  WithoutGil([&] { extractor.Extract(pixels, features, allowed); });
  return ToPython(std::move(features));
}

using GuideTuple = std::tuple<std::optional<Matrix3>, std::optional<Matrix3>, double,
                              std::optional<CameraTuple>, std::optional<CameraTuple>>;

nb::object MatchArrays(FeatureMatcher& matcher, const FeatureTables& first,
                       const FeatureTables& second, const std::optional<GuideTuple>& guide) {
  return ToPython(WithoutGil([&] {
    if (!guide) return matcher.Match(FeaturesFrom(first), FeaturesFrom(second));
    const auto& [fundamental, homography, max_error, first_camera, second_camera] = *guide;
    const auto camera = [](const std::optional<CameraTuple>& given) {
      return given ? std::optional(CameraFrom(*given)) : std::nullopt;
    };
    return matcher.Match(
        FeaturesFrom(first), FeaturesFrom(second),
        {fundamental, homography, max_error, camera(first_camera), camera(second_camera)});
  }));
}

nb::tuple VerifyArrays(const CameraTuple& first_camera, const Table<float>& first,
                       const CameraTuple& second_camera, const Table<float>& second,
                       const Table<std::uint32_t>& matches, const NamedOptions& options) {
  VerifiedPair pair = WithoutGil([&] {
    return VerifyMatches(CameraFrom(first_camera), RowsOf<Keypoint>(first),
                         CameraFrom(second_camera), RowsOf<Keypoint>(second),
                         RowsOf<Match>(matches), ParseVerifyOptions(options));
  });
  return nb::make_tuple(static_cast<int>(pair.outcome), ToPython(std::move(pair.geometry)));
}

template <class Stage, auto kParse>
void Construct(Stage* stage, const NamedOptions& options, Text device, int threads) {
  WithoutGil([&] { new (stage) Stage(kParse(options), ChooseDevice(device), threads); });
}

template <auto kRead, class... Names>
auto Read(const Database& database, Names... names) {
  return ToPython(WithoutGil([&] { return (database.*kRead)(names...); }));
}

void Bind(nb::module_& module) {
  const nb::object error = BindError<Error>(module, "Error", PyExc_RuntimeError);
  BindError<OptionError>(module, "OptionError",
                         nb::make_tuple(error, nb::handle(PyExc_ValueError)));
  BindError<DeviceMemoryError>(module, "DeviceMemoryError", error);

  const nb::call_guard<nb::gil_scoped_release> released;
  module.attr("version") = std::string(Version());
  module.def("run_job", RunJob, released).def("devices", job::Devices, released);
  module.def(
      "info",
      [](Text database, const std::vector<std::string>& names) {
        return job::Info(database, names);
      },
      released);
  nb::class_<Watcher>(module, "Watcher")
      .def(nb::init<>())
      .def("take_news", &Watcher::TakeNews)
      .def("stop", &Watcher::Stop, released);

  module.def("read_photo", ReadPhotoAsArrays).def("verify_matches", VerifyArrays);
  nb::class_<FeatureExtractor>(module, "FeatureExtractor")
      .def("__init__", Construct<FeatureExtractor, ParseFeatureOptions>)
      .def("extract", ExtractFromArray, nb::arg("image"), nb::arg("mask").none());
  nb::class_<FeatureMatcher>(module, "FeatureMatcher")
      .def("__init__", Construct<FeatureMatcher, ParseMatchOptions>)
      .def("match", MatchArrays, nb::arg("first"), nb::arg("second"), nb::arg("guide").none());
  nb::class_<Database>(module, "Database")
      .def("__init__",
           [](Database* it, Text file) { WithoutGil([&] { new (it) Database(file); }); })
      .def("image_names", &Database::ImageNames)
      .def("verified_pairs", &Database::VerifiedPairs)
      .def("camera_of", Read<&Database::CameraOf, Text>)
      .def("gps_of", Read<&Database::GpsOf, Text>)
      .def("features_of", Read<&Database::FeaturesOf, Text>)
      .def("matches_of", Read<&Database::MatchesOf, Text, Text>)
      .def("geometry_of", Read<&Database::GeometryOf, Text, Text>);
}

}  // namespace
}  // namespace tiepoint::python

NB_MODULE(_core, module) { tiepoint::python::Bind(module); }
