#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/io/folder_lock.h"
#include "base/io/output_file.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

using Names = std::vector<std::string>;

TEST(OutputFile, ReplacesItsTargetOnlyAtCommit) {
  const TempFolder folder;
  OutputFile file(put_file(folder / "out", "old"));
  file.write(bytes_of("new"));
  file.finish();
  EXPECT_EQ(content_of(folder / "out"), "old");
  EXPECT_EQ(target_of_leftover(names_in(folder.path()).front()), "out");
  file.commit();
  EXPECT_EQ(content_of(folder / "out"), "new");
  EXPECT_EQ(names_in(folder.path()), Names{"out"});
}

TEST(OutputFile, LeavesNothingWhenAbandoned) {
  const TempFolder folder;
  OutputFile(folder / "out").write(bytes_of("half"));
  EXPECT_EQ(names_in(folder.path()), Names{});
}

TEST(OutputFile, WritesWhereALinkPointsEvenIfNothingIsThereYet) {
  const TempFolder folder;
  std::filesystem::create_symlink("real", folder / "link");
  for (const char* content : {"first", "second"}) {
    write_whole_file(folder / "link", bytes_of(content));
    ASSERT_TRUE(std::filesystem::is_symlink(folder / "link"));
    EXPECT_EQ(content_of(folder / "real"), content);
  }
  std::filesystem::create_symlink("loop", folder / "loop");
  EXPECT_TRUE(fails_with("loop", [&] { write_whole_file(folder / "loop", {}); }));
}

TEST(OutputFile, IsCheckedBeforeTheWorkStarts) {
  const TempFolder folder;
  put_file(folder / "old", "");
  EXPECT_TRUE(fails_with("--force", [&] { check_output(folder / "old", false); }));
  EXPECT_TRUE(fails_with("is a folder", [&] { check_output(folder.path(), true); }));
  EXPECT_TRUE(fails_with("absent", [&] { check_output(folder / "absent/out", true); }));
  EXPECT_NO_THROW(check_output(folder / "old", true));
  EXPECT_NO_THROW(check_output("/dev/null", false));
}

/// For a child process: exits with 1 if `action` throws an Error that holds `part`.
template <typename Action>
void exit_on_error(std::string_view part, Action action) {
  _exit(fails_with(part, action) ? 1 : 0);
}

TEST(OutputFileDeathTest, AWriteThatFailsPartWayKeepsTheOldFile) {
  const TempFolder folder;
  const auto write_past_limit = [&] {
    remove_unfinished_on_signals();
    const rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    write_whole_file(folder / "out", Bytes(5000));
  };
  put_file(folder / "out", "old");
  EXPECT_EXIT(exit_on_error("cannot write", write_past_limit), testing::ExitedWithCode(1), "");
  EXPECT_EQ(names_in(folder.path()), Names{"out"});
  EXPECT_EQ(content_of(folder / "out"), "old");
}

TEST(OutputFileDeathTest, ASignalRemovesUnfinishedFilesAndTheirNewFolders) {
  const TempFolder folder;
  const auto interrupted = [&] {
    remove_unfinished_on_signals();
    NewFolders folders;
    folders.make(folder / "a/b");
    const OutputFile file(folder / "a/b/out");
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(interrupted(), testing::KilledBySignal(SIGTERM), "");
  EXPECT_EQ(names_in(folder.path()), Names{});
}

TEST(FolderLockDeathTest, KeepsOtherProcessesOutUntilReleased) {
  const TempFolder folder;
  const auto take = [&] { const FolderLock second(folder.path()); };
  {
    const FolderLock lock(folder.path());
    EXPECT_EXIT(exit_on_error("another job", take), testing::ExitedWithCode(1), "");
  }
  EXPECT_EQ(names_in(folder.path()), Names{});
}

TEST(NewFolders, OnlyThoseThatItMadeAndAreEmptyGoAgain) {
  const TempFolder folder;
  std::filesystem::create_directory(folder / "before");
  {
    NewFolders folders;
    for (const char* name : {"before/new", "empty/inner", "used"}) folders.make(folder / name);
    put_file(folder / "used/file", "");
    EXPECT_TRUE(fails_with("is a file", [&] { folders.make(folder / "used/file/below"); }));
  }
  EXPECT_EQ(names_in(folder.path()), (Names{"before", "used"}));
  EXPECT_EQ(names_in(folder / "before"), Names{});
}

TEST(File, FailuresNameTheFile) {
  const TempFolder folder;
  const File file = File::open(put_file(folder / "short", "abc"));
  EXPECT_TRUE(fails_with("short is cut short", [&] { file.read_at(1, 3); }));
  EXPECT_TRUE(fails_with("absent: No such file", [&] { File::open(folder / "absent"); }));
  EXPECT_TRUE(fails_with("is a folder", [&] { File::open(folder.path()); }));
}

TEST(File, APipeCanBeReadAtOffsets) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const File reader(ends[0], "pipe");
  File(ends[1], "pipe").write(bytes_of("abcdef"));
  const File copy = File::open_seekable("/dev/fd/" + std::to_string(reader.descriptor()));
  EXPECT_EQ(copy.size(), 6);
  EXPECT_EQ(text_of(copy.read_at(2, 3)), "cde");
}

}  // namespace
}  // namespace convoy
