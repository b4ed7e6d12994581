#include "commands.h"

namespace tiepoint::cli {
namespace {

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {.name = "run",
     .arguments = "IMAGES DATABASE",
     .summary = "go from photos or video to matches, or on to a model",
     .description = "Finds the features of the photos in the folder IMAGES, matches and verifies "
                    "them, and stores the results in DATABASE, which COLMAP opens. IMAGES may also "
                    "be a video clip, or hold clips. With --model it goes on to find the camera "
                    "poses and 3D points. If you run it again, it redoes only what is out of date.",
     .examples = {{{"From photos to camera poses and points, in sparse/0",
                    "run photos/ scene.db --model sparse"},
                   {"From a video clip to a database for another mapper",
                    "run walk.mp4 scene.db"}}},
     .common_options = "model cameras camera-model camera-params masks max-features max-image-size "
                       "pairs device force",
     .action = ProgramAction::kJob,
     .command = Command::kRun,
     .min_arguments = 2,
     .max_arguments = 2},
    {.name = "extract",
     .arguments = "IMAGES DATABASE",
     .summary = "find the features of photos",
     .description =
         "Finds the features of the photos in the folder IMAGES, or of a video clip, and stores "
         "them in DATABASE. This is the first step of `run`, and `match` is the second.",
     .examples = {{{"Find the features of photos from one camera",
                    "extract photos/ scene.db --cameras single"},
                   {"Find fewer features in smaller images, which is quicker",
                    "extract photos/ scene.db --max-features 4000 --max-image-size 1600"}}},
     .common_options =
         "cameras camera-model camera-params masks max-features max-image-size device",
     .action = ProgramAction::kJob,
     .command = Command::kExtract,
     .min_arguments = 2,
     .max_arguments = 2},
    {.name = "match",
     .arguments = "DATABASE",
     .summary = "choose pairs of images, then match and verify them",
     .description =
         "Chooses pairs among the images of DATABASE, matches their features, and verifies the "
         "matches by two-view geometry. The features come from `extract`, or from COLMAP.",
     .examples = {{{"Let Tiepoint choose the pairs", "match scene.db"},
                   {"Match each image with the five that follow it by name",
                    "match scene.db --pairs sequential --overlap 5"}}},
     .common_options = "pairs overlap pair-list tie-points device",
     .action = ProgramAction::kJob,
     .command = Command::kMatch,
     .min_arguments = 1,
     .max_arguments = 1},
    {.name = "verify",
     .arguments = "DATABASE",
     .summary = "verify the stored matches again, with other options",
     .description =
         "Verifies the raw matches that DATABASE holds, without matching any new pairs. Use it to "
         "try other thresholds, another camera model or another number of tie points.",
     .examples = {{{"Accept only pairs with at least 30 inliers",
                    "verify scene.db --min-inliers 30"},
                   {"Give a mapper every inlier, and not only the selected tie points",
                    "verify scene.db --tie-points 0"}}},
     .common_options = "max-error min-inliers tie-points exclude-pairs camera-model camera-params",
     .action = ProgramAction::kJob,
     .command = Command::kVerify,
     .min_arguments = 1,
     .max_arguments = 1},
    {.name = "align",
     .arguments = "DATABASE DIR",
     .summary = "find the camera poses and 3D points",
     .description = "Finds the camera poses, the intrinsics and the 3D points from the verified "
                    "matches in DATABASE, and writes them to DIR/0 as a COLMAP model. Photos that "
                    "do not join that model may form further pieces, in DIR/1 and so on.",
     .examples = {{{"Write the model to sparse/0", "align scene.db sparse"},
                   {"Discard the stored model, and align from scratch",
                    "align scene.db sparse --restart"}}},
     .common_options = "positions poses restart force",
     .action = ProgramAction::kAlign,
     .min_arguments = 2,
     .max_arguments = 2},
    {.name = "localize",
     .arguments = "DATABASE PHOTO...",
     .summary = "find the poses of new photos in a model",
     .description = "Finds where each PHOTO was taken, in the model that `align` or `run --model` "
                    "stored in DATABASE. The database and the model stay as they are.",
     .examples = {{{"Print the pose of one photo", "localize scene.db new.jpg"},
                   {"Print the poses of several photos for a program to read",
                    "localize scene.db new.jpg other.jpg --json"}}},
     .common_options = "camera-model camera-params device json",
     .action = ProgramAction::kLocalize,
     .min_arguments = 2,
     .max_arguments = SIZE_MAX},
    {.name = "report",
     .arguments = "DATABASE [OUT.html]",
     .summary = "say whether the model can be trusted, and show why",
     .description = "Aligns the photos of DATABASE if it holds no model, and prints a verdict on "
                    "the model, with advice. With OUT.html it also writes a web page that shows "
                    "the model, the matches and the weak photos.",
     .examples = {{{"Print the verdict", "report scene.db"},
                   {"Also write the page", "report scene.db report.html"}}},
     .common_options = "images force",
     .action = ProgramAction::kReport,
     .min_arguments = 1,
     .max_arguments = 2},
    {.name = "export",
     .arguments = "DATABASE OUT",
     .summary = "write files for a splat trainer or another tool",
     .description =
         "Writes the matches or the model of DATABASE to OUT, in the format that --format names.",
     .examples = {{{"Write undistorted photos and poses for a Gaussian splatting trainer",
                    "export scene.db dataset --format splat"},
                   {"Write the 3D points for a point cloud viewer",
                    "export scene.db points.ply --format ply"}}},
     .common_options = "format force",
     .action = ProgramAction::kExport,
     .min_arguments = 2,
     .max_arguments = 2},
    {.name = "import",
     .arguments = "SOURCE DATABASE",
     .summary = "read and verify another tool's features and matches",
     .description = "Reads the features and matches that another tool wrote to the folder SOURCE, "
                    "verifies the matches, and stores them in DATABASE.",
     .examples = {{{"Read the files of hloc",
                    "import outputs/ scene.db --format hloc --images photos/"},
                   {"Read COLMAP's text files",
                    "import text/ scene.db --format colmap-text --images photos/"}}},
     .common_options = "format images cameras camera-model camera-params force",
     .action = ProgramAction::kJob,
     .command = Command::kImport,
     .min_arguments = 2,
     .max_arguments = 2},
    {.name = "merge",
     .arguments = "DATABASE [SHARD...]",
     .summary = "combine the shards that several machines wrote",
     .description = "Adds to DATABASE the results of `extract --shard` or `match --shard`, and "
                    "plans the pairs that the next shards are to match. On a Slurm cluster, "
                    "tiepoint-slurm runs all these steps.",
     .examples = {{{"Combine the features of two shards, and plan the pairs",
                    "merge scene.db features-0.db features-1.db"},
                   {"Combine the matches of two shards",
                    "merge scene.db matches-0.db matches-1.db"}}},
     .common_options = "pairs cameras force",
     .action = ProgramAction::kJob,
     .command = Command::kMerge,
     .min_arguments = 1,
     .max_arguments = SIZE_MAX},
    {.name = "info",
     .arguments = "DATABASE [NAME [NAME]]",
     .summary = "describe a database, an image or a pair",
     .description =
         "Describes DATABASE and lists its stored options. With the NAME of an image, it describes "
         "that image and its pairs. With two names, it says what became of that pair.",
     .examples = {{{"Describe the whole database", "info scene.db"},
                   {"See why a pair was accepted or rejected", "info scene.db 0001.jpg 0002.jpg"}}},
     .common_options = "json",
     .action = ProgramAction::kInfo,
     .min_arguments = 1,
     .max_arguments = 3},
    {.name = "devices",
     .arguments = "",
     .summary = "list the CPU and the GPUs that can be used",
     .description =
         "Lists the devices that can find and match features, under the names that --device takes.",
     .examples = {{{"List them", "devices"},
                   {"List them for a program to read", "devices --json"}}},
     .common_options = "json",
     .action = ProgramAction::kDevices,
     .min_arguments = 0,
     .max_arguments = 0},
});

}  // namespace

std::span<const Subcommand> Subcommands() { return kSubcommands; }

const Subcommand& SubcommandRun() { return kSubcommands.front(); }

}  // namespace tiepoint::cli
