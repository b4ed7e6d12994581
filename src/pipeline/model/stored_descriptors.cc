#include "pipeline/model/stored_descriptors.h"

#include <algorithm>
#include <memory>

#include "database/features.h"
#include "database/schema.h"

namespace tiepoint {

DescriptorReader StoredDescriptors::Open() {
  std::shared_ptr<Connection> db;
  try {
    db = std::make_shared<Connection>(OpenDatabase(inputs_.database_path, DatabaseAccess::kRead));
  } catch (const Error& error) {
    failure_ = error.what();
  }
  return [this, db](std::uint32_t image) { return db ? Read(*db, image) : Descriptors(); };
}

Descriptors StoredDescriptors::Read(Connection& db, std::uint32_t image) {
  const std::lock_guard lock(mutex_);
  try {
    Features features = ReadFeatures(db, inputs_.image_ids[image]);
    if (!std::ranges::equal(std::as_bytes(std::span(features.keypoints)),
                            std::as_bytes(inputs_.scene.images[image].keypoints))) {
      db.Fail("its features have changed during the alignment");
    }
    return std::move(features.descriptors);
  } catch (const Error& error) {
    failure_ = error.what();
    return {};
  }
}

}  // namespace tiepoint
