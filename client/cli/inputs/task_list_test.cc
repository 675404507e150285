#include "client/cli/inputs/task_list.h"

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using testing::ElementsAre;

// "NAME WORKLOAD WEIGHT" for each.
std::vector<std::string> Describe(const std::vector<v1::TuneTask>& tasks) {
  std::vector<std::string> lines;
  lines.reserve(tasks.size());
  for (const v1::TuneTask& task : tasks) {
    lines.push_back(absl::StrCat(task.name(), " ", task.workload().spelling(), " ", task.weight()));
  }
  return lines;
}

class TaskListTest : public testing::Test {
 protected:
  absl::StatusOr<std::vector<v1::TuneTask>> Read(std::string_view text) {
    const std::string path = folder_.path() / "net.txt";
    KDYNO_RETURN_IF_ERROR(WriteFile(path, text));
    return ReadTasks({&path, 1});
  }

  TempFolder folder_ = TempFolder::Create().value();
};

TEST_F(TaskListTest, ANameAndAWeightAreOptional) {
  ASSERT_OK_AND_ASSIGN(const auto tasks,
                       Read("# a net\nsoftmax:n=2,m=1\nsoftmax:m=2,n=2 0.5 # half\n"
                            "a\tsoftmax:m=3,n=2\n  b softmax:m=4,n=2 12"));
  EXPECT_THAT(Describe(tasks), ElementsAre(" softmax:m=1,n=2 1", " softmax:m=2,n=2 0.5",
                                           "a softmax:m=3,n=2 1", "b softmax:m=4,n=2 12"));
}

TEST_F(TaskListTest, ReadsTheSameWhicheverEditorSavedIt) {
  for (const char* text : {"\xEF\xBB\xBF"
                           "a softmax:m=1,n=2 3\r\n\r\n \t\r\nb softmax:m=2,n=2\r\n",
                           "a softmax:m=1,n=2 3\rb softmax:m=2,n=2"}) {
    ASSERT_OK_AND_ASSIGN(const auto tasks, Read(text));
    EXPECT_THAT(Describe(tasks), ElementsAre("a softmax:m=1,n=2 3", "b softmax:m=2,n=2 1"));
  }
}

TEST_F(TaskListTest, AnOpIsFoundBesideTheList) {
  ASSERT_OK(WriteFile(folder_.path() / "my copy.op", "y[i] = x[i]"));
  ASSERT_OK_AND_ASSIGN(const auto tasks, Read(R"("my copy.op:i=4" 2)"));
  EXPECT_THAT(Describe(tasks), ElementsAre(" my_copy:i=4 2"));
  EXPECT_EQ(tasks[0].workload().definition(), "y[i] = x[i]");
}

TEST_F(TaskListTest, AnErrorGivesItsLine) {
  for (const auto& [line, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"softmax:m=1,n=2 0", "the weight '0'"},
           {"softmax:m=1,n=2 nan", "the weight 'nan'"},
           {"softmax:m=1,n=2 1,5", "the weight '1,5'"},
           {"12 softmax:m=1,n=2", "the name '12'"},
           {"../up softmax:m=1,n=2", "the name '../up'"},
           {"FIRST softmax:m=1,n=2", "the name 'FIRST' is taken"},
           {"a b softmax:m=1,n=2", "write [NAME]"},
           {"softmax:m=1,n=2 1 2", "write [NAME]"},
           {"softmax", "write [NAME]"},
           {R"("softmax:m=1,n=2 3)", "a quote is not closed"},
           {"softmx:m=1,n=2", "unknown op 'softmx'"}}) {
    EXPECT_THAT(Read(absl::StrCat("first softmax:m=9,n=9\r\n\r\n", line)),
                FailsWith(absl::StrCat("net.txt:3: ", cause)));
  }
  EXPECT_THAT(Read("# nothing\n"), FailsWith("has no workload"));
  EXPECT_THAT(Read(std::string("\xFF\xFE#\0", 4)), FailsWith("UTF-16"));
}

TEST_F(TaskListTest, EqualWorkloadsBecomeOne) {
  for (const char* name : {"a.op", "b.op"})
    ASSERT_OK(WriteFile(folder_.path() / name, "y[i]=x[i]"));
  ASSERT_OK_AND_ASSIGN(const auto tasks, Read("softmax:m=1,n=2\na.op:i=4\nq softmax:n=2,m=1 2\n"
                                              "k softmax:m=1,n=2 4\nb.op:i=4\nb.op:i=5"));
  std::vector<std::string> notices;
  EXPECT_THAT(Describe(MergeTasks(tasks, [&](auto notice) { notices.emplace_back(notice); })),
              ElementsAre("q softmax:m=1,n=2 7", " a:i=4 2", " b:i=5 1"));
  EXPECT_THAT(notices, ElementsAre(testing::StartsWith("k is the same workload as q")));
}

}  // namespace
}  // namespace kdyno
