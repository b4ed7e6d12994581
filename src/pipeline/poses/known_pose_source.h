#pragma once

#include <functional>

#include "pipeline/options/settings.h"
#include "store/catalog.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Where a command's known poses come from: from memory, or else from the file that the option
// names, or else from the database's copy. The copy serves if the file has gone since it was given.
class KnownPoseSource {
 public:
  // Reads the file, so that a mistake in it is found before any work. `given` has the options that
  // this command gives or resets.
  KnownPoseSource(const KnownPoseOptions& options, const OptionValues& given,
                  std::optional<std::vector<KnownPose>> in_memory);

  // Returns what messages call the poses.
  const std::string& title() const { return title_; }

  // Returns the poses of the catalog's images. If they are not the stored ones, it tells the user
  // how many there are. Throws if the names fit no image, or if there are no poses to refine.
  KnownPosesByImage Resolve(const Catalog& catalog,
                            const std::function<std::filesystem::path()>& read_photo_folder,
                            Progress& progress) const;

 private:
  std::string title_;
  // This is not set if the database's copy serves.
  std::optional<std::vector<KnownPose>> poses_;
  bool is_file_gone_ = false;
  bool asks_for_refinement_ = false;
};

}  // namespace tiepoint
