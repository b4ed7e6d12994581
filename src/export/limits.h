#pragma once

#include <functional>

#include "export/source.h"

namespace tiepoint::exports {

inline constexpr const char* kNoSphericalCameras =
    "this export cannot hold a 360-degree camera; those for COLMAP 4, hloc and splats can";

// Checks a source against the limits of an export format. It collects every problem instead of
// throwing at the first, so that the user sees them all at once.
class ExportLimitChecker {
 public:
  explicit ExportLimitChecker(const ExportSource& source) : source_(source) {}

  // Records a problem that prevents the export.
  void AddBlockingProblem(std::string problem) { blocking_problems_.push_back(std::move(problem)); }
  // Records a loss of information that does not prevent the export.
  void Warn(std::string loss) { data_loss_warnings_.push_back(std::move(loss)); }

  // Refuses a request whose OUT is a folder. `what` is the message's word for the file to name.
  void RequireOutputIsNoFolder(std::string_view what);

  // Refuses each image whose name would lead out of a folder that it is appended to.
  void RequireNamesStayInsideFolder();
  // Refuses each image whose name holds white space.
  void RequireNamesWithoutSpaces();
  // Refuses each image whose name is not valid UTF-8.
  void RequireUtf8Names();
  // Refuses each image whose photo is not in the photo folder.
  void RequirePhotoFilesExist();

  // Refuses a source that has learned features, or whose images differ in their feature type.
  void RequireSiftOrSurfFeaturesAlone();
  // Refuses a source that has features of any type but SIFT.
  void RequireSiftFeatures();

  // Refuses images for whose names `key_of` gives the same key. `what` is the message's word for
  // that key, such as "stem".
  void RequireDistinctNameKeys(std::string_view what,
                               const std::function<std::string(const std::string&)>& key_of);

  // Refuses each camera that is spherical or has invalid parameters, or for which `problem_of`
  // returns a message.
  void RequireSupportedCameras(const std::function<std::string(const Camera&)>& problem_of);

  // Throws an MultilineError that lists the recorded problems. If there are none, it sends the
  // recorded losses to `progress` as warnings.
  void ThrowProblemsOrPrintWarnings(std::string_view format, Progress& progress) const;

 private:
  // Refuses each image whose name satisfies `is_bad`, with `cause` as the reason.
  void RefuseImageNamesIf(std::string_view cause,
                          const std::function<bool(const std::string&)>& is_bad);

  const ExportSource& source_;
  std::vector<std::string> blocking_problems_;
  std::vector<std::string> data_loss_warnings_;
};

}  // namespace tiepoint::exports
