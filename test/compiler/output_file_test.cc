#include "runtime/file/output_file.h"

#include <gtest/gtest.h>

#include <iterator>
#include <string>

#include "ir/support/mapped_file.h"
#include "test/support/errors.h"
#include "test/support/temporary_directory.h"

namespace mxc::testing {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) { return std::string(MappedFile::open(path)->text()); }

std::ptrdiff_t entries_in(const TemporaryDirectory& folder) {
  return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
}

TEST(OutputFile, ReplacesTheOldFileOnlyOnCommit) {
  const TemporaryDirectory folder;
  const fs::path path = folder.write("out", "old");
  const std::shared_ptr<const MappedFile> in_use = MappedFile::open(path);
  OutputFile out(path);
  out.write("ne");
  out.write("w!");
  EXPECT_EQ(contents(path), "old");
  out.commit();
  EXPECT_EQ(contents(path), "new!");
  EXPECT_EQ(in_use->text(), "old");
  EXPECT_EQ(entries_in(folder), 1);
}

TEST(OutputFile, KeepsTheOldFilesPermissions) {
  const TemporaryDirectory folder;
  const fs::path path = folder.write("out", "old");
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, kPrivate);
  OutputFile(path).commit();
  EXPECT_EQ(contents(path), "");
  EXPECT_EQ(fs::status(path).permissions(), kPrivate);
}

TEST(OutputFile, LeavesNothingWithoutACommit) {
  const TemporaryDirectory folder;
  OutputFile(folder / "out").write("half");
  EXPECT_EQ(entries_in(folder), 0);
}

TEST(OutputFile, LeavesNothingIfTheRenameFails) {
  const TemporaryDirectory folder;
  {
    OutputFile out(folder / "out");
    fs::create_directory(folder / "out");
    EXPECT_TRUE(raises([&] { out.commit(); }, "cannot write"));
  }
  EXPECT_EQ(entries_in(folder), 1);
}

TEST(OutputFile, WritesThroughALink) {
  const TemporaryDirectory folder;
  fs::create_symlink(folder.write("target", "old"), folder / "link");
  OutputFile out(folder / "link");
  out.write("new");
  out.commit();
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(contents(folder / "target"), "new");
}

TEST(OutputFile, InAFolderItReplacesALink) {
  const TemporaryDirectory folder;
  fs::create_symlink(folder.write("target", "old"), folder / "link");
  OutputFile out(folder / "link", OutputFile::Place::kInFolder);
  out.write("new");
  out.commit();
  EXPECT_EQ(contents(folder / "link"), "new");
  EXPECT_EQ(contents(folder / "target"), "old");
}

TEST(OutputFile, CanBeReadBeforeTheCommit) {
  const TemporaryDirectory folder;
  OutputFile out(folder / "out");
  out.write("new");
  EXPECT_EQ(contents(out.temporary_path()), "new");
  EXPECT_FALSE(fs::exists(folder / "out"));
}

TEST(TemporaryName, ASignalHandlerCanRemoveIt) {
  const TemporaryDirectory folder;
  const TemporaryName name(folder.write("temporary", "half"));
  TemporaryName::remove_all();
  EXPECT_EQ(entries_in(folder), 0);
}

}  // namespace
}  // namespace mxc::testing
