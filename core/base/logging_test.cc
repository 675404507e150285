#include "core/base/logging.h"

#include "core/base/json_line.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kdyno {
namespace {

const absl::Time kTime = absl::FromUnixMillis(86'400'250);

TEST(LoggingTest, TextIsOneLineWhateverTheMessageHolds) {
  EXPECT_EQ(
      FormatLogLine({LogLevel::kWarning, "worker_left", "a\nb\x1b[2J"}, {"kdyno serve"}, kTime),
      "1970-01-02T00:00:00.250Z kdyno serve: warning: a b [2J\n");
  EXPECT_EQ(FormatLogLine({LogLevel::kInfo, "resumed", "resumed"}, {"kdyno worker"}, kTime),
            "1970-01-02T00:00:00.250Z kdyno worker: resumed\n");
}

TEST(LoggingTest, JsonHasTheFieldsAndNoneReplacesItsOwn) {
  const std::string line = FormatLogLine(
      {LogLevel::kError, "worker_left", "a\n\"b\"", {{"worker", "w"}, {"level", "x"}}},
      {"kdyno serve", LogFormat::kJson}, kTime);
  EXPECT_EQ(line.find('\n'), line.size() - 1);
  google::protobuf::Struct object;
  ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(line, &object).ok());
  std::map<std::string, std::string> fields;
  for (const auto& [key, value] : object.fields()) fields[key] = value.string_value();
  EXPECT_EQ(fields, (std::map<std::string, std::string>{{"time", "1970-01-02T00:00:00.250Z"},
                                                        {"level", "error"},
                                                        {"program", "kdyno serve"},
                                                        {"event", "worker_left"},
                                                        {"message", "a\n\"b\""},
                                                        {"worker", "w"}}));
}

}  // namespace
}  // namespace kdyno
