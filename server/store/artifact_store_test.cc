#include "server/store/artifact_store.h"

#include <filesystem>
#include <string>

#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "server/store/full_disk.h"

namespace kdyno {
namespace {

constexpr size_t kChunk = ArtifactStore::kChunkBytes;

std::string Pattern(size_t size) {
  std::string bytes;
  for (int i = 0; bytes.size() < size; ++i) bytes += std::to_string(i) + std::string(500, '.');
  return bytes.substr(0, size);
}

class ArtifactStoreTest : public testing::Test {
 protected:
  void Reopen() {
    store_.reset();
    store_ = ArtifactStore::Open(folder_.path()).value();
  }

  absl::Status Put(std::string_view bytes) {
    ArtifactStore::Writer writer(*store_);
    KDYNO_RETURN_IF_ERROR(writer.Append(bytes));
    KDYNO_RETURN_IF_ERROR(writer.End().status());
    return writer.Commit();
  }

  absl::StatusOr<std::string> Get(std::string_view digest) {
    std::string bytes;
    int lasts = 0;
    const absl::Status status = store_->Read(digest, [&](const std::string& chunk, bool last) {
      EXPECT_LE(chunk.size(), kChunk);
      bytes += chunk;
      lasts += last;
      return absl::OkStatus();
    });
    EXPECT_EQ(lasts, status.ok());
    KDYNO_RETURN_IF_ERROR(status);
    return bytes;
  }

  bool Has(std::string_view bytes) { return !store_->Use("", {DigestOf(bytes)}).value().empty(); }

  static int64_t StoredBytes(const std::filesystem::path& folder) {
    const auto database = Database::Open(folder / "artifacts.db", {0x6b647941, 2, ""}).value();
    return database->QueryInt("SELECT total(length(data)) FROM chunks").value();
  }

  const TempFolder folder_ = TempFolder::Create().value();
  std::unique_ptr<ArtifactStore> store_ = ArtifactStore::Open(folder_.path()).value();
};

TEST_F(ArtifactStoreTest, KeepsArtifactsOfAnySizeAcrossAReopen) {
  const size_t sizes[] = {4 * kChunk, 0, 1, kChunk, 5 * kChunk + 3};
  {
    ArtifactStore::Writer writer(*store_);
    for (const size_t size : sizes) {
      ASSERT_OK(writer.Append(Pattern(size)));
      EXPECT_EQ(writer.End().value(), DigestOf(Pattern(size)));
    }
    ASSERT_OK(writer.Commit());
  }
  Reopen();
  for (const size_t size : sizes) {
    EXPECT_EQ(store_->Use("", {DigestOf(Pattern(size))})->begin()->second, size);
    EXPECT_TRUE(Get(DigestOf(Pattern(size))).value() == Pattern(size)) << size;
  }
  EXPECT_TRUE(absl::IsNotFound(Get(DigestOf("other")).status()));
}

TEST_F(ArtifactStoreTest, SmallArtifactsShareOneCommit) {
  ArtifactStore::Writer writer(*store_);
  for (int i = 0; i < 64; ++i) {
    ASSERT_OK(writer.Append(Pattern(10'000 + i)));
    ASSERT_OK(writer.End());
  }
  EXPECT_EQ(StoredBytes(folder_.path()), 0);
  ASSERT_OK(writer.Commit());
  EXPECT_TRUE(Has(Pattern(10'000)) && Has(Pattern(10'063)));
}

TEST_F(ArtifactStoreTest, ALargeOneIsWrittenAsItComesAndLeavesNothingIfItBreaksOff) {
  const TempFolder after_crash = TempFolder::Create().value();
  {
    ArtifactStore::Writer writer(*store_);
    ASSERT_OK(writer.Append(Pattern(5 * kChunk)));
    EXPECT_EQ(StoredBytes(folder_.path()), 4 * kChunk);
    std::filesystem::copy(folder_.path(), after_crash.path());
  }
  EXPECT_EQ(StoredBytes(folder_.path()), 0);
  EXPECT_EQ(StoredBytes(after_crash.path()), 4 * kChunk);
  ASSERT_OK(ArtifactStore::Open(after_crash.path()));
  EXPECT_EQ(StoredBytes(after_crash.path()), 0);
}

TEST_F(ArtifactStoreTest, TwoUploadsOfOneArtifactKeepOneCopy) {
  const std::string bytes = Pattern(5 * kChunk);
  ArtifactStore::Writer slow(*store_);
  ASSERT_OK(slow.Append(bytes));
  ASSERT_OK(Put(bytes));
  ASSERT_OK(slow.End());
  ASSERT_OK(slow.Commit());
  EXPECT_EQ(StoredBytes(folder_.path()), bytes.size());
  EXPECT_TRUE(Get(DigestOf(bytes)).value() == bytes);
}

TEST_F(ArtifactStoreTest, RefusesBytesThatDoNotHaveTheirDigest) {
  ArtifactStore::Writer writer(*store_);
  ASSERT_OK(writer.Append("sent"));
  EXPECT_TRUE(absl::IsDataLoss(writer.End(DigestOf("meant")).status()));
  EXPECT_FALSE(Has("sent") || Has("meant"));
}

TEST_F(ArtifactStoreTest, ForgetsADamagedArtifactSoThatAnUploadMendsIt) {
  ASSERT_OK(Put("precious bytes"));
  store_.reset();
  std::string file = ReadFile(folder_.path() / "artifacts.db").value();
  file.at(file.find("precious")) = 'P';
  ASSERT_OK(WriteFile(folder_.path() / "artifacts.db", file));
  Reopen();

  EXPECT_THAT(Get(DigestOf("precious bytes")), FailsWith("was damaged: upload it again"));
  EXPECT_FALSE(Has("precious bytes"));
  ASSERT_OK(Put("precious bytes"));
  EXPECT_EQ(Get(DigestOf("precious bytes")).value(), "precious bytes");
}

TEST_F(ArtifactStoreTest, AFullDiskAcknowledgesNothing) {
  const absl::Status status = [&] {
    const FullDisk full;
    return Put("bytes");
  }();
  EXPECT_FALSE(status.ok());
  EXPECT_FALSE(Has("bytes"));
  EXPECT_OK(Put("bytes"));
}

}  // namespace
}  // namespace kdyno
