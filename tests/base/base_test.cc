#include <gmock/gmock.h>

#include "base/bounded_queue.h"
#include "base/cache.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/object_pool.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/timeline.h"
#include "base/unicode.h"
#include "base/workers.h"
#include "support/environment.h"
#include "tiepoint/error.h"

namespace tiepoint::test {
namespace {

TEST(NaturalLess, OrdersNumbersByValue) {
  const std::vector<std::string> ordered{"a",
                                         "a/2",
                                         "a01",
                                         "a1",
                                         "a1b",
                                         "a2",
                                         "a010",
                                         "a99999999999999999999",
                                         "a100000000000000000000",
                                         "b"};
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    for (std::size_t j = 0; j < ordered.size(); ++j) {
      EXPECT_EQ(NaturalLess(ordered[i], ordered[j]), i < j) << ordered[i] << " " << ordered[j];
    }
  }
}

TEST(Hash, IsXxh3AndDependsOnTheOrder) {
  // This is XXH3's published hash of the empty input.
  EXPECT_EQ(HashOf(std::string()), 0x2D06800538D394C2);
  EXPECT_NE(HashOf(1, 2), HashOf(2, 1));
}

std::vector<std::string> LinesOf(const std::string& bytes, std::uint64_t max_bytes = kGibibyte) {
  std::vector<std::string> lines;
  ForEachLine(ScratchFolder().Write("text", bytes), max_bytes,
              [&](std::string_view line, std::size_t /*number*/) { lines.emplace_back(line); });
  return lines;
}

TEST(ForEachLine, TakesEverySystemsText) {
  EXPECT_THAT(LinesOf("\xEF\xBB\xBFone\r\n\r\ntwo\rthree\nfour"),
              testing::ElementsAre("one", "", "two", "three", "four"));
  for (const char* utf16 : {"\xFF\xFE\xE9\0", "\xFE\xFF\0\xE9"}) {
    EXPECT_THAT(LinesOf({utf16, 4}), testing::ElementsAre("\u00E9"));
    EXPECT_THAT(ErrorOf([&] { LinesOf({utf16, 3}); }), testing::HasSubstr("damaged"));
  }
  EXPECT_THAT(ErrorOf([&] { LinesOf({"o\0", 2}); }), testing::HasSubstr("UTF-8"));
  EXPECT_THAT(ErrorOf([&] { LinesOf("abc", 2); }), testing::HasSubstr("over the limit"));
}

TEST(ForEachLine, GivesTheSameLinesWhereverItsChunksEnd) {
  constexpr std::size_t kLines = 50'000;
  for (std::size_t shift = 0; shift < 4; ++shift) {
    std::string utf8(shift, '\n');
    std::string utf16 = "\xFF\xFE";
    for (std::size_t i = 0; i < shift; ++i) utf16.append("\n\0", 2);
    std::vector<std::string> expected(shift);
    for (std::size_t i = 0; i < kLines; ++i) {
      utf8 += "\U0001F4F7\r\n";
      utf16.append("\x3D\xD8\xF7\xDC\r\0\n\0", 8);
      expected.emplace_back("\U0001F4F7");
    }
    EXPECT_TRUE(LinesOf(utf8) == expected) << shift;
    EXPECT_TRUE(LinesOf(utf16) == expected) << shift;
  }
}

TEST(HashOfFile, IsTheHashOfItsBytes) {
  const ScratchFolder folder;
  for (const std::size_t size : {0, 5, 1 << 20, 3'000'001}) {
    std::string bytes(size, 0);
    for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i * i >> 7);
    EXPECT_EQ(HashOfFile(folder.Write("file", bytes)), HashOf(bytes)) << size;
    EXPECT_TRUE(ReadFile(folder / "file") == bytes) << size;
  }
}

TEST(EscapedForTerminal, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(EscapedForTerminal("caf\u00E9 \u5199\u771F"), "caf\u00E9 \u5199\u771F");
  EXPECT_EQ(EscapedForTerminal("a\x1B[2J\n\x7F\u009B\xE9"), R"(a\x1b[2J\x0a\x7f\xc2\x9b\xe9)");
}

TEST(LruCache, DropsWhatWasUsedLongestAgo) {
  using Numbers = LruCache<int, int>;
  Numbers cache(10);
  std::vector<int> made;
  for (const int key : {4, 5, 4, 3, 4, 5, 11, 11}) {
    EXPECT_EQ(*cache.Get(key,
                         [&] {
                           made.push_back(key);
                           return Numbers::WeightedValue{std::make_shared<int>(-key),
                                                         static_cast<std::size_t>(key)};
                         }),
              -key);
  }
  EXPECT_THAT(made, testing::ElementsAre(4, 5, 3, 5, 11, 11));
}

TEST(LruCache, MakesAValueOnceForAllThreadsAndAgainAfterAFailure) {
  using Numbers = LruCache<int, int>;
  Numbers cache(100);
  EXPECT_THROW(cache.Get(0, []() -> Numbers::WeightedValue { throw Error("no"); }), Error);
  std::atomic<int> made = 0;
  ParallelFor(400, 4, [&](std::size_t i) {
    cache.Get(static_cast<int>(i / 4),
              [&] { return Numbers::WeightedValue{std::make_shared<int>(++made), 1}; });
  });
  EXPECT_EQ(made, 100);
}

TEST(BoundedQueue, DeliversEverythingInOrderAtASmallCapacity) {
  BoundedQueue<int> queue(2);
  WorkerThreads producer(
      1,
      [&] {
        for (int i = 0; i < 1000; ++i) queue.Push(i, i % 5);
        queue.Close();
      },
      [&] { queue.Abort(); });
  int expected = 0;
  while (const std::optional<int> item = queue.Pop()) EXPECT_EQ(*item, expected++);
  producer.Join();
  EXPECT_EQ(expected, 1000);
  EXPECT_FALSE(queue.Push(0));
}

TEST(WorkerThreads, AFailureStopsTheOthersAndReachesTheOwner) {
  BoundedQueue<int> queue(1);
  queue.Push(1);
  WorkerThreads workers(
      3,
      [&] {
        if (queue.Pop()) throw Error("broken");
      },
      [&] { queue.Abort(); });
  EXPECT_EQ(ErrorOf([&] { workers.Join(); }), "broken");
}

TEST(StageTimeline, KeepsWorkAndWaitingApart) {
  StageTimeline timeline;
  const auto tick = [&] {
    for (const double now = timeline.Seconds(); timeline.Seconds() == now;)
      std::this_thread::yield();
    return 7;
  };
  timeline.Wait("idle", tick);
  timeline.Wait("second", tick);
  EXPECT_EQ(timeline.Time("first", tick), 7);
  timeline.Time("second", tick);
  const std::vector<StageTime> stages = timeline.Stages();
  ASSERT_EQ(stages.size(), 2);
  EXPECT_EQ(stages[0].name, "first");
  EXPECT_EQ(stages[0].waiting_seconds, 0);
  EXPECT_GT(stages[1].waiting_seconds, 0);
  EXPECT_GE(stages[1].begin_seconds, stages[0].end_seconds);
  EXPECT_EQ(stages[1].busy_seconds, stages[1].end_seconds - stages[1].begin_seconds);
}

TEST(ObjectPool, MakesNoMoreThanItsLimitAndLendsEachToOneThread) {
  ObjectPool<int> pool(2);
  std::atomic<int> made = 0;
  const auto make = [&] {
    ++made;
    return std::make_unique<int>(0);
  };
  EXPECT_ANY_THROW(pool.Borrow([]() -> std::unique_ptr<int> { throw std::bad_alloc(); }));
  ParallelFor(400, 8, [&](std::size_t) {
    const auto count = pool.Borrow(make);
    const int before = *count;
    std::this_thread::yield();
    *count = before + 1;
  });
  const auto first = pool.Borrow(make);
  EXPECT_EQ(*first + *pool.Borrow(make), 400);
  EXPECT_EQ(made, 2);
}

}  // namespace
}  // namespace tiepoint::test
