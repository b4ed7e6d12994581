#include "pipeline/options/rig_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "base/fail.h"
#include "base/named.h"
#include "base/text.h"
#include "base/unicode.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

using RigJson = nlohmann::json;

constexpr const char* kPrefixKey = "image_prefix";
constexpr const char* kReferenceKey = "ref_sensor";
constexpr const char* kRotationKey = "cam_from_rig_rotation";
constexpr const char* kTranslationKey = "cam_from_rig_translation";
constexpr const char* kModelKey = "camera_model_name";
constexpr const char* kParamsKey = "camera_params";
constexpr std::array<std::string_view, 6> kRigCameraKeys{
    kPrefixKey, kReferenceKey, kRotationKey, kTranslationKey, kModelKey, kParamsKey};

// Three decimal places leave a quaternion's length within this of 1.
constexpr double kMaxErrorOfRigQuaternion = 0.01;
// No rig is this large in any unit, and squares of smaller values cannot overflow.
constexpr double kMaxRigTranslation = 1e12;

// Returns the key's value, or null if the object lacks the key or has null for it.
const RigJson* FindRigValue(const RigJson& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

// COLMAP reads numbers in quotes too.
std::vector<double> RigNumbersOf(const RigJson& list, const char* key) {
  if (!list.is_array()) Fail("\"{}\" must be a list of numbers", key);
  std::vector<double> numbers;
  for (const RigJson& item : list) {
    std::optional<double> number;
    if (item.is_number()) number = item.get<double>();
    if (item.is_string()) number = ParseNumber<double>(item.get<std::string>());
    if (!number || !std::isfinite(*number))
      Fail("item {} of \"{}\" is not a number such as 0.5", numbers.size() + 1, key);
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<AbsolutePose> CamFromRigOf(const RigJson& camera) {
  const RigJson* rotation = FindRigValue(camera, kRotationKey);
  const RigJson* translation = FindRigValue(camera, kTranslationKey);
  if (rotation == nullptr && translation == nullptr) return std::nullopt;
  if (rotation == nullptr || translation == nullptr)
    Fail(R"(give both "{}" and "{}", or neither)", kRotationKey, kTranslationKey);
  const std::vector<double> q = RigNumbersOf(*rotation, kRotationKey);
  const std::vector<double> t = RigNumbersOf(*translation, kTranslationKey);
  if (q.size() != 4)
    Fail("\"{}\" must be a quaternion w, x, y, z, not {} numbers", kRotationKey, q.size());
  if (t.size() != 3) Fail("\"{}\" must be x, y, z, not {} numbers", kTranslationKey, t.size());
  double length = std::sqrt(std::inner_product(q.begin(), q.end(), q.begin(), 0.0));
  if (std::abs(length - 1) > kMaxErrorOfRigQuaternion)
    Fail("the length of \"{}\" is {:.4g}, and not 1", kRotationKey, length);
  if (std::hypot(t[0], t[1], t[2]) > kMaxRigTranslation)
    Fail("\"{}\" is over the limit of {}", kTranslationKey, kMaxRigTranslation);
  // A unit quaternion keeps its bits, so that the database's copy gives the same pose.
  if (std::abs(length - 1) < 1e-12) length = 1;
  return AbsolutePose{{q[0] / length, q[1] / length, q[2] / length, q[3] / length},
                      {t[0], t[1], t[2]}};
}

bool IsReferenceSensor(const RigJson& camera) {
  const RigJson* value = FindRigValue(camera, kReferenceKey);
  if (value == nullptr || *value == false || *value == 0 || *value == "false") return false;
  if (*value == true || *value == 1 || *value == "true") return true;
  Fail("\"{}\" must be true or false", kReferenceKey);
}

void ParseIntrinsicsOfRigCamera(const RigJson& json, RigFileCamera& camera) {
  const RigJson* name = FindRigValue(json, kModelKey);
  const RigJson* params = FindRigValue(json, kParamsKey);
  if (name == nullptr && params != nullptr) Fail(R"("{}" needs a "{}")", kParamsKey, kModelKey);
  if (name == nullptr) return;
  for (const CameraModelInfo& info : CameraModels()) {
    if (name->is_string() && boost::iequals(name->get<std::string>(), info.name))
      camera.model = info.model;
  }
  if (!camera.model)
    Fail("\"{}\" must be one of {}", kModelKey, fmt::join(NamesOfTableRows(CameraModels()), ", "));
  if (params != nullptr) camera.params = RigNumbersOf(*params, kParamsKey);
  if (camera.params.empty()) return;
  const std::string problem = WhyCameraParametersAreInvalid(*camera.model, camera.params);
  if (!problem.empty()) Fail("\"{}\" cannot be used: {}", kParamsKey, problem);
}

// Returns the camera, and adds the keys that mean nothing to `unknown_keys`.
RigFileCamera ParseRigCamera(const RigJson& json, std::size_t rig,
                             std::set<std::string>& unknown_keys) {
  const RigJson* prefix = FindRigValue(json, kPrefixKey);
  if (prefix == nullptr || !prefix->is_string())
    Fail("\"{}\" is missing, or is not text", kPrefixKey);
  RigFileCamera camera{.image_prefix = ToNfc(prefix->get<std::string>()),
                       .rig = rig,
                       .is_reference = IsReferenceSensor(json),
                       .cam_from_rig = CamFromRigOf(json)};
  if (camera.is_reference && camera.cam_from_rig.value_or(AbsolutePose()) != AbsolutePose())
    Fail("it is the reference, whose axes are the rig's, and so can have no pose in the rig");
  if (camera.is_reference) camera.cam_from_rig.reset();
  ParseIntrinsicsOfRigCamera(json, camera);
  for (const auto& item : json.items()) {
    if (std::ranges::count(kRigCameraKeys, item.key()) == 0) unknown_keys.insert(item.key());
  }
  return camera;
}

void ParseOneRig(const RigJson& json, std::size_t rig, RigFile& file) {
  const RigJson* cameras = FindRigValue(json, "cameras");
  if (cameras == nullptr || !cameras->is_array() || cameras->empty())
    Fail("it has no list of \"cameras\"");
  int references = 0;
  for (std::size_t index = 0; index < cameras->size(); ++index) {
    if (file.cameras.size() == kMaxRigFileCameras)
      Fail("the file is over the limit of {} cameras", kMaxRigFileCameras);
    WithErrorSubject(fmt::format("camera {}", index + 1), [&] {
      RigFileCamera camera = ParseRigCamera((*cameras)[index], rig, file.unknown_keys);
      if (std::ranges::count(file.cameras, camera.image_prefix, &RigFileCamera::image_prefix) > 0)
        Fail("an earlier camera has the prefix \"{}\" too",
             ShortenedForMessage(camera.image_prefix));
      references += camera.is_reference ? 1 : 0;
      file.cameras.push_back(std::move(camera));
    });
  }
  if (references != 1)
    Fail("exactly one of its cameras must have \"{}\": true, but {} do", kReferenceKey, references);
}

RigJson ParseRigJson(std::string_view text) {
  try {
    return RigJson::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const RigJson::exception& error) {
    const std::string_view message = error.what();
    Fail("it is not valid JSON: {}", ShortenedForMessage(message.substr(message.find("] ") + 2)));
  }
}

}  // namespace

const RigFileCamera* RigFile::CameraOf(std::string_view image_name) const {
  if (cameras.empty()) return nullptr;
  const std::string name = ToNfc(image_name);
  const RigFileCamera* best = nullptr;
  for (const RigFileCamera& camera : cameras) {
    if (!name.starts_with(camera.image_prefix)) continue;
    if (best == nullptr || camera.image_prefix.size() > best->image_prefix.size()) best = &camera;
  }
  return best;
}

RigFile ParseRigFile(std::string_view text, const std::string& title) {
  return WithErrorSubject(title, [&] {
    const RigJson root = ParseRigJson(text);
    if (!root.is_array() || root.empty())
      Fail(R"(it must be a list of rigs: [{{"cameras": [...]}}])");
    RigFile file{.title = title};
    for (std::size_t rig = 0; rig < root.size(); ++rig)
      WithErrorSubject(fmt::format("rig {}", rig + 1), [&] { ParseOneRig(root[rig], rig, file); });
    return file;
  });
}

std::string ToJson(const RigFile& file) {
  RigJson root = RigJson::array();
  for (const RigFileCamera& camera : file.cameras) {
    RigJson json{{kPrefixKey, camera.image_prefix}, {kReferenceKey, camera.is_reference}};
    if (camera.cam_from_rig) {
      json[kRotationKey] = camera.cam_from_rig->rotation;
      json[kTranslationKey] = camera.cam_from_rig->translation;
    }
    if (camera.model) json[kModelKey] = Name(*camera.model);
    if (!camera.params.empty()) json[kParamsKey] = camera.params;
    root[camera.rig]["cameras"].push_back(std::move(json));
  }
  return root.dump();
}

}  // namespace tiepoint
