#include "server/store/database.h"

#include <filesystem>
#include <string>

#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "server/store/full_disk.h"

namespace kdyno {
namespace {

constexpr Database::Schema kSchema = {7, 1, "CREATE TABLE notes (text BLOB NOT NULL) STRICT;"};
constexpr char kAdd[] = "INSERT INTO notes VALUES (?)";
constexpr char kCount[] = "SELECT count(*) FROM notes";
constexpr size_t kPage = 4096;

class DatabaseTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(const auto database, Database::Open(path_, kSchema));
    for (int i = 0; i < 20; ++i) ASSERT_OK(database->Execute(kAdd, {Blob{std::string(999, 'x')}}));
  }

  std::string Bytes() const { return ReadFile(path_).value(); }

  void Overwrite(size_t offset, size_t count) {
    ASSERT_OK(WriteFile(path_, Bytes().replace(offset, count, count, '\xff')));
  }

  void ExpectRefusedUntouched(const Database::Schema& schema, const char* cause) {
    const std::string before = Bytes();
    const auto database = Database::Open(path_, schema);
    EXPECT_THAT(database, FailsWith(cause));
    EXPECT_THAT(database, FailsWith(path_.native()));
    EXPECT_TRUE(Bytes() == before);
  }

  const TempFolder folder_ = TempFolder::Create().value();
  const std::filesystem::path path_ = folder_.path() / "notes.db";
};

TEST_F(DatabaseTest, ReopensWithItsRowsAndSyncsEachCommit) {
  ASSERT_OK_AND_ASSIGN(const auto database, Database::Open(path_, kSchema));
  EXPECT_EQ(database->QueryInt(kCount).value(), 20);
  EXPECT_EQ(database->QueryInt("PRAGMA synchronous").value(), 2);
  EXPECT_EQ(database->QueryInt("SELECT journal_mode = 'wal' FROM pragma_journal_mode").value(), 1);
}

TEST_F(DatabaseTest, ACrashKeepsEveryCommitButATornOne) {
  ASSERT_OK_AND_ASSIGN(const auto database, Database::Open(path_, kSchema));
  ASSERT_OK(database->Execute(kAdd, {Blob{}}));
  ASSERT_OK(database->Execute(kAdd, {Blob{}}));
  const std::string log = ReadFile(path_.native() + "-wal").value();
  for (const auto& [lost_bytes, rows] : {std::pair(0, 22), std::pair(100, 21)}) {
    const std::string copy = path_.native() + std::to_string(rows);
    ASSERT_OK(WriteFile(copy, Bytes()));
    ASSERT_OK(WriteFile(copy + "-wal", log.substr(0, log.size() - lost_bytes)));
    ASSERT_OK_AND_ASSIGN(const auto recovered, Database::Open(copy, kSchema));
    EXPECT_EQ(recovered->QueryInt(kCount).value(), rows);
  }
}

TEST_F(DatabaseTest, AMigrationIsWholeOrNotAtAll) {
  const char* steps[] = {"DELETE FROM notes WHERE rowid > 5;", "no SQL;"};
  EXPECT_FALSE(Database::Open(path_, {7, 3, "", steps}).ok());
  EXPECT_EQ(Database::Open(path_, kSchema).value()->QueryInt(kCount).value(), 20);
  steps[1] = "DELETE FROM notes WHERE rowid = 1;";
  EXPECT_EQ(Database::Open(path_, {7, 3, "", steps}).value()->QueryInt(kCount).value(), 4);
  ExpectRefusedUntouched(kSchema, "format version 3");
}

TEST_F(DatabaseTest, RefusesANewerFormat) {
  ASSERT_OK(Database::Open(path_, kSchema).value()->Execute("PRAGMA user_version = 2"));
  ExpectRefusedUntouched(kSchema, "upgrade kdyno");
}

TEST_F(DatabaseTest, RefusesAnotherProgramsDatabase) {
  ExpectRefusedUntouched({8, 1, kSchema.statements}, "is not kdyno's");
}

TEST_F(DatabaseTest, RefusesADamagedHeader) {
  Overwrite(0, 16);
  ExpectRefusedUntouched(kSchema, "is damaged");
}

TEST_F(DatabaseTest, RefusesADamagedPage) {
  Overwrite(3 * kPage, kPage);
  ExpectRefusedUntouched(kSchema, "is damaged");
}

TEST_F(DatabaseTest, RefusesATruncatedFile) {
  std::filesystem::resize_file(path_, 3 * kPage);
  ExpectRefusedUntouched(kSchema, "is damaged");
}

TEST_F(DatabaseTest, StartsAfreshFromAnEmptyFile) {
  std::filesystem::resize_file(path_, 0);
  ASSERT_OK_AND_ASSIGN(const auto database, Database::Open(path_, kSchema));
  EXPECT_EQ(database->QueryInt(kCount).value(), 0);
}

TEST_F(DatabaseTest, AFailedTransactionLeavesNothingAndTheNextWorks) {
  ASSERT_OK_AND_ASSIGN(const auto database, Database::Open(path_, kSchema));
  const auto add = [&] { return database->Execute(kAdd, {Blob{"y"}}); };
  EXPECT_THAT(database->Transact([&] { return add().ok() ? absl::AbortedError("no") : add(); }),
              FailsWith("no"));
  const absl::Status on_full_disk = [&] {
    const FullDisk full;
    return database->Transact(add);
  }();
  EXPECT_THAT(on_full_disk, FailsWith("free"));
  EXPECT_EQ(database->QueryInt(kCount).value(), 20);
  EXPECT_OK(database->Transact(add));
  EXPECT_EQ(database->QueryInt(kCount).value(), 21);
}

}  // namespace
}  // namespace kdyno
