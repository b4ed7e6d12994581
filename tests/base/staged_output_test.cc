#include "base/staged_output.h"

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/manifest.h"
#include "support/environment.h"

namespace tiepoint::test {
namespace {

TEST(StagedOutput, JoinsAFolderThatAppearedMeanwhile) {
  const ScratchFolder folder;
  StagedOutput output(folder / "out", false, {}, {});
  output.Write("ours", [](OutputFileWriter& file) { file.Print("1"); });
  folder.Write("out/theirs", "2");
  output.Commit();
  EXPECT_EQ(ReadFile(folder / "out/ours") + ReadFile(folder / "out/theirs"), "12");
}

TEST(StagedOutput, AManifestWithAnImpossibleNameListsNoFile) {
  const ScratchFolder folder;
  folder.Write(std::string(kOutputManifestFileName), "0 " + std::string(300, 'x') + '\0');
  EXPECT_THAT(UnchangedFilesInManifest(folder / ""), testing::IsEmpty());
}

TEST(StagedOutput, SparesAFileThatAppearedMeanwhile) {
  const ScratchFolder folder;
  StagedOutput output(folder / "out", false, {}, {});
  output.Write("name", [](OutputFileWriter& file) { file.Print("ours"); });
  const std::filesystem::path theirs = folder.Write("out/name", "theirs");
  EXPECT_THAT(ErrorOf([&] { output.Commit(); }), testing::HasSubstr("exists already"));
  EXPECT_EQ(ReadFile(theirs), "theirs");
}

}  // namespace
}  // namespace tiepoint::test
