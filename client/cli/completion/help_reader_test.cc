#include "client/cli/completion/help_reader.h"

#include "gmock/gmock.h"

namespace kdyno {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(ReadHelp, TellsValuesFromDescriptions) {
  const CommandSpec command = ReadHelp(R"(Serves.

POSITIONALS:
  DIR TEXT REQUIRED           A new folder

OPTIONS:
  -h,     --help              Print this
          --listen, --on HOST:PORT [127.0.0.1:1]
                              Port 0 picks one, but see
                              --tls first
          --quiet             A switch
          --format text|json [text]  Of the log

Example:
  kdyno serve \
    --unlisted
)");
  EXPECT_EQ(command.operand.placeholder, "DIR");
  EXPECT_THAT(command.groups[0].flags,
              ElementsAre(FieldsAre("-h,--help", "", _, "Print this", _, _),
                          FieldsAre("--listen,--on", "HOST:PORT", _,
                                    "Port 0 picks one, but see --tls first", _, _),
                          FieldsAre("--quiet", "", _, "A switch", _, _),
                          FieldsAre("--format", "text|json", _, "Of the log", _, _)));
}

}  // namespace
}  // namespace kdyno
