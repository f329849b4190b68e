#include "compiler/release/onnx_files.h"

#include <gtest/gtest.h>

#include <iterator>

#include "frontends/onnx/import.h"
#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "test/support/errors.h"
#include "test/support/temporary_directory.h"

namespace mxc::testing {
namespace {

namespace fs = std::filesystem;

// Each model adds a scalar, which is in its own file, to a weight, which is in the data file. Both
// are `number`, so the old model with the new data gives neither's answer.
class OnnxFilesTest : public ::testing::Test {
 protected:
  static void write(OnnxFiles& files, int number) {
    const Module module = parse(fmt::format(
        "graph() {{ %w = constant f32[2000] splat({0})  %y = add %w, {0}  yield %y }}", number));
    files.write(module, {.largest_model = 0}, [](const fs::path&) {});
  }
  void publish(int number) const {
    OnnxFiles files(model());
    write(files, number);
    files.commit();
  }

  static double answer(const Module& module) {
    return interpret(module, {}).front().values<double>().back();
  }
  std::ptrdiff_t entries() const {
    return std::distance(fs::directory_iterator(folder_.path()), fs::directory_iterator());
  }
  fs::path model() const { return folder_ / "model.onnx"; }
  fs::path data() const { return folder_ / "model.onnx.data"; }

 private:
  TemporaryDirectory folder_;
};

TEST_F(OnnxFilesTest, ReplacesBothFilesOnlyOnCommit) {
  publish(1);
  const Module in_use = import_onnx(model());
  {
    OnnxFiles files(model());
    write(files, 10);
    EXPECT_EQ(answer(files.read()), 20);
    EXPECT_EQ(answer(import_onnx(model())), 2);
    files.commit();
  }
  EXPECT_EQ(answer(import_onnx(model())), 20);
  EXPECT_EQ(answer(in_use), 2);
  EXPECT_EQ(fs::hard_link_count(data()), 1);
  EXPECT_EQ(entries(), 2);
}

TEST_F(OnnxFilesTest, LeavesTheOldFilesWithoutACommit) {
  publish(1);
  {
    OnnxFiles files(model());
    write(files, 10);
  }
  EXPECT_EQ(answer(import_onnx(model())), 2);
  EXPECT_EQ(entries(), 2);
}

// A folder in the data file's place stops the commit where a kill would do the most harm.
TEST_F(OnnxFilesTest, TheModelIsWholeWhileItsDataFileIsReplaced) {
  publish(1);
  {
    OnnxFiles files(model());
    write(files, 10);
    fs::remove(data());
    fs::create_directory(data());
    EXPECT_TRUE(raises([&] { files.commit(); }, "model.onnx.data"));
  }
  EXPECT_EQ(answer(import_onnx(model())), 20);
}

}  // namespace
}  // namespace mxc::testing
