#include "base/name_list.h"

#include <gmock/gmock.h>

#include "support/environment.h"

namespace tiepoint::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

auto PairsIn(const std::string& text) {
  const std::vector<std::string> names{"a.jpg", "sub/b.jpg", "c d, e.jpg", "#1.jpg",
                                       "x",     "x x",       "Q.jpg",      "q.JPG"};
  return ImageList(ScratchFolder().Write("pairs.txt", text)).Pairs({names, "/data/photos/"});
}

TEST(ImageList, ReadsListsAsPeopleWriteThem) {
  for (const char* text :
       {"a.jpg sub/b.jpg\na.jpg \"c d, e.jpg\"\n",
        "\xEF\xBB\xBF# pairs\r\n\r\n  a.jpg\t \tsub\\b.jpg # near\r\n\"a.jpg\" \"c d, e.jpg\"",
        "./a.jpg,sub/b.jpg\na.jpg a.jpg\na.jpg;\"c d, e.jpg\";\n",
        "A.JPG C:\\Photos\\Sub\\b.jpg\n/home/me/photos/a.jpg c d, e.jpg",
        "'a.jpg' \u201Csub/b.jpg\u201D\n# a.jpg sub/b.jpg\na.jpg\tc d, e.jpg # bare"}) {
    EXPECT_THAT(PairsIn(text), ElementsAre(Pair(0, 1), Pair(0, 2))) << text;
  }
}

TEST(ImageList, AnExactNameWinsOverACommentOrAnotherCase) {
  EXPECT_THAT(PairsIn("#1.jpg q.JPG\nQ.jpg #1.jpg # note"), ElementsAre(Pair(3, 7), Pair(6, 3)));
}

TEST(ImageList, ErrorsNameTheLineAndTheCause) {
  for (const auto& [text, message] :
       {std::pair("a.jpg sub/b.jpg\n\na.jpg y.jpg", "pairs.txt:3: no image is named \"y.jpg\""),
        {"a.jpg c d.jpg", "pairs.txt:1: expected two"},
        {"a.jpg other/a.jpg", "other/a.jpg"},
        {"x /data/photos/other/a.jpg", "other/a.jpg"},
        {"a.jpg q.jpg", "\"q.jpg\""},
        {"x x x", "several ways"},
        {"a.jpg \xE9.jpg", "save the file as UTF-8"},
        {"# nothing\n", "lists no pairs"}}) {
    EXPECT_THAT(ErrorOf([own = text] { PairsIn(own); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace tiepoint::test
