#include "video/video.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>

#include "base/file.h"
#include "image/photo.h"
#include "image/photo_folder.h"
#include "support/environment.h"
#include "tiepoint/error.h"
#include "video/frames_folder.h"

namespace tiepoint::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// ffmpeg's input options for two seconds of a pan over seeded noise, by 4 pixels a frame.
constexpr std::string_view kPan =
    "-f lavfi -i color=gray:s=80x30:r=10:d=2,noise=c0s=100:all_seed=1,"
    "scale=320:120,crop=160:120:4*n:0";
// ffmpeg's input options for three orange frames with a blue square at the top left.
constexpr std::string_view kFlag =
    "-f lavfi -i 'color=0xE07020:s=66x50:r=10:d=0.3,format=rgb24[orange];"
    "color=0x2040D0:s=20x20:r=10:d=0.3,format=rgb24[blue];[orange][blue]overlay=format=rgb'";
constexpr Colour kOrange{0xE0, 0x70, 0x20};
constexpr Colour kBlue{0x20, 0x40, 0xD0};

// What a run found in a clip, and how many frames it left in the folder.
struct WrittenFrames {
  std::size_t frames_in_clip;
  std::size_t frames_chosen;
  bool reused_existing_frames;
  bool is_clip_undamaged;
};

// Matches the result of a run that decoded the clip, and found no damage.
auto IsFreshResult(std::size_t frame_count, const testing::Matcher<std::size_t>& chosen) {
  return FieldsAre(frame_count, chosen, /*reused_existing_frames=*/false,
                   /*is_clip_undamaged=*/true);
}

MATCHER_P(IsNear, wanted, "") {
  return std::ranges::equal(arg, wanted, [](int a, int b) { return std::abs(a - b) <= 4; });
}

struct RecordedProgress : Progress {
  void Begin(std::string_view /*stage*/, std::size_t total, std::string_view /*unit*/) override {
    steps_left = total;
  }
  void Step() override {
    --steps_left;
    on_step();
  }
  void Warning(std::string_view message) override { warnings.emplace_back(message); }

  std::size_t steps_left = 0;
  std::function<void()> on_step = [] {};
  std::vector<std::string> warnings;
};

class Video : public testing::Test {
 protected:
  void TearDown() override {
    setenv("PATH", search_path.c_str(), 1);
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
  }

  WrittenFrames Write(const fs::path& clip, double rate = 0, int threads = 2) {
    const Clip opened(clip);
    RequireOnlyFramesAndLinks(frames, ListFramesFolder(frames));
    const FrameExtractionSummary summary =
        WriteFrames({opened, frames}, {{rate}, policy, threads, progress, stop.get_token()});
    return {summary.frames_in_clip, Names().size(), summary.reused_existing_frames,
            summary.is_clip_undamaged};
  }

  std::string ErrorFor(const fs::path& clip, double rate = 0) {
    return ErrorOf([&] { Write(clip, rate); });
  }

  // Puts a shell script named ffmpeg first on PATH.
  void ReplaceFfmpeg(std::string_view script) const {
    fs::permissions(scratch.Write("bin/ffmpeg", fmt::format("#!/bin/sh\n{}\n", script)),
                    fs::perms::owner_all);
    setenv("PATH", fmt::format("{}:{}", (scratch / "bin").string(), search_path).c_str(), 1);
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const PhotoFile& photo : ScanPhotoFolder(frames).photos) names.push_back(photo.name);
    return names;
  }

  // Returns the bytes of every file in the frames' folder, hidden ones included.
  std::map<fs::path, std::string> Contents() const {
    std::map<fs::path, std::string> contents;
    for (const fs::path& file : fs::directory_iterator(frames)) contents[file] = ReadFile(file);
    return contents;
  }

  ColourImage FirstFrame() const { return DecodeColours(ReadFile(frames / Names().at(0))); }

  FrameOverwritePolicy policy = FrameOverwritePolicy::kRemoveIfReproducibleFromClip;
  const std::string search_path = std::getenv("PATH");
  const ScratchFolder scratch;
  const fs::path frames = scratch / "scene.frames";
  RecordedProgress progress;
  std::stop_source stop;
};

// Runs a command that a test has written itself, and returns its status.
int RunInShell(const char* command) {
  return std::system(command);  // NOLINT(bugprone-command-processor)
}

class VideoWithFfmpeg : public Video {
 protected:
  void SetUp() override {
    if (RunInShell("command -v ffmpeg >/dev/null") != 0) GTEST_SKIP() << "ffmpeg is not on PATH";
  }

  // Runs ffmpeg with these input and output options, and returns the path of the file that it
  // wrote.
  fs::path MakeClip(std::string_view name, std::string_view input,
                    std::string_view output = "") const {
    const std::string command = fmt::format("ffmpeg -nostdin -v error -y {} {} '{}'", input, output,
                                            (scratch / name).string());
    EXPECT_EQ(RunInShell(command.c_str()), 0) << command;
    return scratch / name;
  }
};

TEST_F(Video, RefusesAnImpossibleRate) {
  for (const double rate : {-1.0, std::nan(""), HUGE_VAL}) {
    EXPECT_THROW(VideoOptions{rate}.Validate(), OptionError);
    EXPECT_THAT(ErrorFor(scratch.Write("clip.mp4", "data"), rate), StartsWith("frame-rate is "));
  }
}

TEST_F(Video, NamesAFileThatCannotBeAClip) {
  EXPECT_THAT(ErrorFor(scratch / "none.mp4"), HasSubstr("none.mp4: No such file"));
  EXPECT_THAT(ErrorFor(scratch.Write("a.mp4", "")), HasSubstr("a.mp4: the file is empty"));
  EXPECT_THAT(
      ErrorFor(scratch.Write("a.jpg", "\xFF\xD8\xFF\xE0")),
      HasSubstr("a.jpg: it is a single photo; IMAGES must be a folder of photos or a video"));
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(ErrorFor(scratch / "pipe"), HasSubstr("pipe: it is not a regular file"));
}

TEST_F(Video, SaysThatFfmpegIsMissingOrBroken) {
  const fs::path clip = scratch.Write("clip.mp4", "data");
  setenv("PATH", (scratch / "bin").c_str(), 1);
  EXPECT_THAT(ErrorFor(clip), HasSubstr("clip.mp4: reading a video needs the program ffmpeg"));
  ReplaceFfmpeg("echo 'libavcodec.so: not found' >&2; exit 127");
  EXPECT_THAT(ErrorFor(clip), HasSubstr("clip.mp4: ffmpeg failed: libavcodec.so: not found"));
  ReplaceFfmpeg("echo hello");
  EXPECT_THAT(ErrorFor(clip), HasSubstr("clip.mp4: ffmpeg's output is not"));
  EXPECT_FALSE(fs::exists(frames));
}

TEST_F(Video, StopsAnFfmpegThatHangs) {
  ReplaceFfmpeg(fmt::format("touch '{}'; exec sleep 1000", (scratch / "started").string()));
  const std::jthread stopper([&](const std::stop_token& test_over) {
    while (!fs::exists(scratch / "started") && !test_over.stop_requested()) usleep(1000);
    stop.request_stop();
  });
  EXPECT_THROW(Write(scratch.Write("clip.mp4", "data")), Interrupted);
}

TEST_F(Video, DoesNotTakeAKilledFfmpegForTheEndOfTheClip) {
  ReplaceFfmpeg(
      "case \"$*\" in *pipe:1) ;; *) exit 1 ;; esac\n"
      "echo YUV4MPEG2 W2 H2\n"
      "for i in 0 1 2; do echo frame:$i pts:$i >&3; printf 'FRAME\\nYYYYUV'; done\n"
      "kill -TERM $$");
  sigset_t blocked, before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  // SIGTERM is blocked here to check that the child does not inherit the signal mask.
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  EXPECT_THAT(ErrorFor(scratch.Write("clip.mp4", "data")), HasSubstr("ended by signal 15"));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  EXPECT_THAT(Contents(), IsEmpty());
}

TEST_F(VideoWithFfmpeg, ChoosesByMotionTheSameOnAnyThreads) {
  const fs::path clip = MakeClip("clip.mp4", kPan);
  const WrittenFrames result = Write(clip, 0, 1);
  EXPECT_THAT(result, IsFreshResult(20, AllOf(testing::Ge(8), testing::Le(14))));
  EXPECT_LE(Names().front(), "frame_000002.jpg");
  EXPECT_EQ(Names().back(), "frame_000019.jpg");
  EXPECT_EQ(progress.steps_left, 0);
  EXPECT_THAT(progress.warnings, IsEmpty());

  const auto contents = Contents();
  fs::remove_all(frames);
  Write(clip, 0, 5);
  EXPECT_TRUE(Contents() == contents);
}

TEST_F(VideoWithFfmpeg, TakesShorterStridesThroughAShortMoveButNoneAtRest) {
  // The first clip moves by 19 pixels, which is less than two strides.
  const std::string wall(kPan.substr(0, kPan.find("4*n")));
  EXPECT_GE(Write(MakeClip("short.mp4", wall + "n:0:exact=1")).frames_chosen, 6);
  fs::remove_all(frames);
  EXPECT_EQ(Write(MakeClip("still.mp4", wall + "0:0")).frames_chosen, 1);
}

TEST_F(VideoWithFfmpeg, NamesTheFilterThatHdrNeeds) {
  const fs::path clip =
      MakeClip("clip.mkv", kFlag,
               "-vf format=yuv420p10le,setparams=color_trc=smpte2084:colorspace=bt2020nc "
               "-color_trc smpte2084 "
               "-c:v ffv1");
  // This ffmpeg is asked for a filter that no build has.
  ReplaceFfmpeg(fmt::format(
      "for word; do shift; set -- \"$@\" \"$(echo \"$word\" | sed s/zscale/no_zscale/g)\"; done\n"
      "PATH='{}' exec ffmpeg \"$@\"",
      search_path));
  EXPECT_THAT(ErrorFor(clip), HasSubstr("clip.mkv: HDR video needs ffmpeg's filter 'no_zscale'"));
}

TEST_F(VideoWithFfmpeg, GoesByTimeWhenTheRateVaries) {
  // The clip has ten frames in its first tenth of a second, and then one a second.
  const fs::path clip = MakeClip(
      "clip.mkv", kPan,
      "-vf 'settb=1/100,setpts=if(lt(N\\,10)\\,N\\,100*(N-9))' "
      "$(ffmpeg -v 0 -h long | grep -q fps_mode && echo -fps_mode || echo -vsync) passthrough "
      "-enc_time_base 1:100 -c:v ffv1");
  EXPECT_THAT(Write(clip, 1), IsFreshResult(20, 11));
  EXPECT_EQ(Names().at(1), "frame_000010.jpg");
  EXPECT_THAT(Write(clip, 500), IsFreshResult(20, 20));
  EXPECT_THAT(progress.warnings, IsEmpty());
}

// 10 bits at full range are left out, because ffmpeg 4.4 itself converts them wrongly.
TEST_F(VideoWithFfmpeg, KeepsColoursInEachMatrixRangeAndDepthAtAnOddSize) {
  policy = FrameOverwritePolicy::kReplaceAny;
  for (const auto& [matrix, tag, range, format] : {std::array{"bt601", "bt470bg", "tv", "yuv420p"},
                                                   {"bt709", "bt709", "tv", "yuv420p"},
                                                   {"bt709", "bt709", "pc", "yuv420p"},
                                                   {"bt709", "bt709", "tv", "yuv422p10le"},
                                                   {"bt2020", "bt2020nc", "tv", "yuv420p10le"},
                                                   {"bt601", "rgb", "pc", "bgr0"}}) {
    SCOPED_TRACE(fmt::format("{} {} {}", tag, range, format));
    Write(MakeClip(
        "clip.mkv", kFlag,
        fmt::format("-vf scale=65:49:out_color_matrix={0}:out_range={2},format={3},setsar=1 "
                    "-colorspace {1} -color_range {2} -c:v ffv1",
                    matrix, tag, range, format)));
    const ColourImage image = FirstFrame();
    EXPECT_THAT(std::pair(image.width, image.height), FieldsAre(65, 49));
    EXPECT_THAT(image.At(8, 8), IsNear(kBlue));
    EXPECT_THAT(image.At(62, 48), IsNear(kOrange));
  }
}

TEST_F(VideoWithFfmpeg, StoresAPhonesFramesUpright) {
  std::string bytes = ReadFile(MakeClip("clip.mp4", kFlag, "-pix_fmt yuv420p"));
  // This sets the track's matrix, in 16.16 fixed point, to the clockwise turn that a phone held
  // upright writes.
  const std::size_t matrix = bytes.find("tkhd") + 44;
  bytes.replace(matrix, 20, std::string("\0\0\0\0\0\1\0\0\0\0\0\0\xFF\xFF\0\0\0\0\0\0", 20));
  Write(scratch.Write("clip.mp4", bytes));
  const ColourImage image = FirstFrame();
  EXPECT_THAT(std::pair(image.width, image.height), FieldsAre(50, 66));
  EXPECT_GT(image.At(42, 8)[2], 180);
  EXPECT_LT(image.At(8, 8)[2], 60);
}

TEST_F(VideoWithFfmpeg, MakesPixelsSquare) {
  Write(MakeClip("clip.mp4", kPan, "-vf setsar=3/2"));
  EXPECT_EQ(FirstFrame().width, 240);
}

TEST_F(VideoWithFfmpeg, TakesAnyNameAsAFileName) {
  const std::string bytes = ReadFile(MakeClip("clip.mp4", kPan));
  const fs::path before = fs::current_path();
  fs::current_path(scratch / "");
  for (const char* name : {"-", "-i", "concat:a|b", "%03d \"it's\" \xE9\n[error] $x.png"}) {
    scratch.Write(name, bytes);
    fs::remove_all(frames);
    EXPECT_EQ(ErrorFor(name), "");
  }
  fs::current_path(before);
  EXPECT_THAT(progress.warnings, IsEmpty());
}

TEST_F(VideoWithFfmpeg, ReusesTheFolderAndRemakesOnlyWhatIsLost) {
  const fs::path clip = MakeClip("clip.mp4", kPan);
  Write(clip, 2);
  const auto contents = Contents();
  const std::vector<std::string> names = Names();
  const auto long_ago = fs::last_write_time(clip) - std::chrono::hours(1);
  fs::last_write_time(frames / names[0], long_ago);

  fs::remove(frames / names[1]);
  fs::resize_file(frames / names[2], 0);
  fs::resize_file(frames / names[3], 100);
  EXPECT_THAT(Write(clip, 2), IsFreshResult(20, 4));
  EXPECT_TRUE(Contents() == contents);

  ReplaceFfmpeg("exit 1");
  EXPECT_THAT(Write(clip, 2),
              FieldsAre(20, 4, /*reused_existing_frames=*/true, /*is_clip_undamaged=*/true));
  EXPECT_TRUE(fs::last_write_time(frames / names[0]) == long_ago);
}

TEST_F(VideoWithFfmpeg, ReplacesItsOwnFramesAndNothingElse) {
  scratch.Write("scene.frames/notes.txt", "mine");
  EXPECT_EQ(Write(MakeClip("clip.mp4", kPan), 10).frames_chosen, 20);
  const auto first_clips = Contents();
  EXPECT_THAT(ErrorFor(MakeClip("clip.mp4", kFlag), 10), HasSubstr("a frame of another clip"));
  EXPECT_TRUE(Contents() == first_clips);
  policy = FrameOverwritePolicy::kReplaceAny;
  EXPECT_THAT(Write(scratch / "clip.mp4", 10), IsFreshResult(3, 3));
  EXPECT_THAT(Names(), ElementsAre("frame_000000.jpg", "frame_000001.jpg", "frame_000002.jpg"));
  EXPECT_EQ(FirstFrame().width, 66);
  EXPECT_EQ(ReadFile(frames / "notes.txt"), "mine");

  for (const std::string name : {"holiday.jpg", "frame_000001.jpg"}) {
    MakeClip("scene.frames/" + name, kFlag, "-frames:v 1");
    const auto contents = Contents();
    EXPECT_THAT(ErrorFor(scratch / "clip.mp4"), HasSubstr("scene.frames: it holds " + name));
    EXPECT_TRUE(Contents() == contents);
    fs::remove(frames / name);
  }
}

TEST_F(VideoWithFfmpeg, EndsWithTheSameFolderAfterAnUnfinishedRun) {
  const fs::path clip = MakeClip("clip.mp4", kPan);
  Write(clip, 2);
  const auto contents = Contents();

  progress.on_step = [&] { stop.request_stop(); };
  EXPECT_THROW(Write(clip, 10), Interrupted);
  EXPECT_TRUE(Contents() == contents);
  fs::remove(frames / Names().back());
  scratch.Write("scene.frames/.tiepoint-unfinished-frame_000011", "\xFF\xD8");

  stop = {};
  progress.on_step = [] {};
  EXPECT_FALSE(Write(clip, 2).reused_existing_frames);
  EXPECT_TRUE(Contents() == contents);
}

TEST_F(VideoWithFfmpeg, RefusesAFolderThatIsBeingWritten) {
  const fs::path clip = MakeClip("clip.mp4", kPan);
  std::string error;
  progress.on_step = [&] {
    if (error.empty()) error = ErrorFor(clip, 1);
  };
  Write(clip);
  EXPECT_THAT(error, HasSubstr("scene.frames: another run is writing"));
}

TEST_F(VideoWithFfmpeg, NamesTheCauseWhenAFrameDoesNotFit) {
  const fs::path clip = MakeClip("clip.mp4", kPan);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = ErrorFor(clip, 10);
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(error, HasSubstr(".jpg: File too large"));
  EXPECT_THAT(Contents(), IsEmpty());
}

TEST_F(VideoWithFfmpeg, NamesAFileThatIsNoVideo) {
  const auto is_no_video = [](const std::string& cause) {
    return AllOf(HasSubstr(cause), HasSubstr("IMAGES must be a folder of photos or a video"));
  };
  EXPECT_THAT(ErrorFor(scratch.Write("notes.txt", std::string(20'000, 'a'))),
              is_no_video("notes.txt: it is not a video"));
  EXPECT_THAT(ErrorFor(MakeClip("a.m4a", "-f lavfi -i sine=d=0.1")),
              is_no_video("a.m4a: it has no video stream"));
  EXPECT_THAT(ErrorFor(MakeClip("a.bmp", kFlag, "-frames:v 1")),
              is_no_video("a.bmp: it is a single photo"));
  EXPECT_FALSE(fs::exists(frames));
}

TEST_F(VideoWithFfmpeg, RefusesAClipThatHasLostItsIndex) {
  const fs::path clip = MakeClip("clip.mp4", kPan);
  fs::resize_file(clip, fs::file_size(clip) / 2);
  EXPECT_THAT(ErrorFor(clip), AllOf(HasSubstr("clip.mp4: the clip is damaged, cut off"),
                                    HasSubstr("moov atom not found")));
}

TEST_F(VideoWithFfmpeg, KeepsTheFramesBeforeACutAndWarnsEachTime) {
  for (const std::string name : {"clip.mp4", "clip.mkv", "clip.avi", "clip.ts"}) {
    const fs::path clip = MakeClip(name, kPan, "-c:v mpeg4 -g 1 -movflags +faststart");
    fs::resize_file(clip, fs::file_size(clip) * 2 / 3);
    progress.warnings.clear();
    fs::remove_all(frames);
    EXPECT_THAT(Write(clip).frames_in_clip, AllOf(testing::Gt(5), testing::Lt(20))) << name;
    EXPECT_TRUE(Write(clip).reused_existing_frames);
    const auto warning = HasSubstr(name + ": the clip is damaged or cut off");
    EXPECT_THAT(progress.warnings, ElementsAre(warning, warning));
  }
}

TEST_F(VideoWithFfmpeg, WarnsOfABrokenPacketThatFfmpegPassesOver) {
  for (const char* name : {"clip.ts", "clip.m2ts"}) {
    const fs::path clip = MakeClip(name, kPan);
    progress.warnings.clear();
    Write(clip);
    EXPECT_THAT(progress.warnings, IsEmpty());
    Write(scratch.Write(name, ReadFile(clip) + "G"));
    EXPECT_THAT(progress.warnings, ElementsAre(HasSubstr("its last packet is incomplete")));
  }
}

}  // namespace
}  // namespace tiepoint::test
