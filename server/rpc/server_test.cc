#include "server/rpc/server.h"

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "grpcpp/create_channel.h"
#include "kdyno/v1/artifact.grpc.pb.h"
#include "kdyno/v1/runner.grpc.pb.h"
#include "kdyno/v1/tune.grpc.pb.h"
#include "kdyno/v1/worker.grpc.pb.h"
#include "server/queue/test_farm.h"
#include "server/tuning/test_records.h"
#include "server/tuning/tunings.h"

namespace kdyno {
namespace {

using Counts = std::map<std::string, int>;
using testing::ElementsAre;

v1::Chunk Part(std::string_view whole, size_t start = 0, size_t count = std::string::npos) {
  v1::Chunk chunk;
  chunk.set_digest(DigestOf(whole));
  chunk.set_data(whole.substr(start, count));
  chunk.set_last(start + chunk.data().size() == whole.size());
  return chunk;
}

class ServerTest : public testing::Test {
 protected:
  grpc::StatusCode Upload(const std::vector<v1::Chunk>& chunks) {
    grpc::ClientContext context;
    v1::UploadResponse response;
    const auto writer = artifacts_->Upload(&context, &response);
    for (const v1::Chunk& chunk : chunks) {
      v1::UploadRequest request;
      *request.mutable_chunk() = chunk;
      writer->Write(request);
    }
    writer->WritesDone();
    return writer->Finish().error_code();
  }

  grpc::StatusCode Download(const std::vector<std::string>& digests,
                            std::vector<std::string>& artifacts) {
    grpc::ClientContext context;
    v1::DownloadRequest request;
    request.mutable_digests()->Assign(digests.begin(), digests.end());
    const auto reader = artifacts_->Download(&context, request);
    std::string bytes;
    for (v1::DownloadResponse response; reader->Read(&response);) {
      bytes += response.chunk().data();
      if (response.chunk().last()) artifacts.push_back(std::exchange(bytes, ""));
    }
    return reader->Finish().error_code();
  }

  // Watches a batch whose first future is done, and returns once the call is under way.
  auto WatchAndCancelOnDisconnect(grpc::ClientContext& context, const std::string& batch) {
    EXPECT_OK(farm_.queue().Cancel(IdsOf({batch + "-0"})));
    v1::WatchRequest request;
    request.add_ids(batch);
    request.set_cancel_on_disconnect(true);
    auto reader = runner_->Watch(&context, request);
    v1::WatchResponse first;
    EXPECT_TRUE(reader->Read(&first));
    return reader;
  }

  // Bazel's temporary folder is too long for a socket's address.
  const TempFolder folder_ = TempFolder::Create("/tmp").value();
  const std::unique_ptr<ArtifactStore> store_ = ArtifactStore::Open(folder_.path()).value();
  TestFarm farm_;
  const std::unique_ptr<TuningStore> records_ = TuningStore::Open(folder_.path()).value();
  CompilerPool compilers_{{0}};
  const std::unique_ptr<Tunings> tunings_ =
      Tunings::Open({farm_.shared_queue(), *store_, *records_, compilers_}).value();
  const std::unique_ptr<AccessStore> access_ = AccessStore::Open(folder_.path()).value();
  Gate gate_{*access_, {}};
  Attachments attachments_;
  std::unique_ptr<Server> server_ =
      Server::Start({gate_, farm_.queue(), *tunings_, *store_, *access_, attachments_},
                    {.socket = folder_.path() / "sock"})
          .value();
  const std::shared_ptr<grpc::Channel> channel_ = grpc::CreateChannel(
      "unix:" + (folder_.path() / "sock").native(), grpc::InsecureChannelCredentials());
  const std::unique_ptr<v1::ArtifactService::Stub> artifacts_ =
      v1::ArtifactService::NewStub(channel_);
  const std::unique_ptr<v1::RunnerService::Stub> runner_ = v1::RunnerService::NewStub(channel_);
};

TEST_F(ServerTest, ArtifactsComeBackInTheOrderAsked) {
  constexpr size_t kChunk = ArtifactStore::kChunkBytes;
  const std::string large(kChunk + 5, 'x');
  ASSERT_EQ(Upload({Part(large, 0, 5), Part(large, 5), Part("")}), grpc::OK);
  std::vector<std::string> artifacts;
  EXPECT_EQ(Download({DigestOf(""), DigestOf(large)}, artifacts), grpc::OK);
  EXPECT_TRUE(artifacts == (std::vector<std::string>{"", large}));
  EXPECT_EQ(Download({DigestOf("other")}, artifacts), grpc::NOT_FOUND);
  EXPECT_EQ(Download({"../jobs.db"}, artifacts), grpc::INVALID_ARGUMENT);
}

TEST_F(ServerTest, ABadUploadStoresNoBadArtifact) {
  EXPECT_EQ(Upload({Part("abc", 1)}), grpc::DATA_LOSS);
  EXPECT_EQ(Upload({v1::Chunk()}), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(Upload({Part("abc", 0, 1), Part("other")}), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(Upload({Part(std::string(ArtifactStore::kChunkBytes + 1, 'x'))}),
            grpc::INVALID_ARGUMENT);
  EXPECT_EQ(Upload({Part("whole"), Part("abc", 0, 1)}), grpc::INVALID_ARGUMENT);

  grpc::ClientContext context;
  v1::FindMissingRequest request;
  request.add_digests(DigestOf("whole"));
  request.add_digests(DigestOf("abc"));
  v1::FindMissingResponse response;
  ASSERT_TRUE(artifacts_->FindMissing(&context, request, &response).ok());
  EXPECT_THAT(response.digests(), ElementsAre(DigestOf("abc")));
}

TEST_F(ServerTest, AnErrorThatQuotesALongRequestKeepsItsCode) {
  v1::RunRequest request = TestRequest(1);
  request.mutable_inputs(0)->mutable_kernel()->set_artifact(std::string(100'000, '%'));
  grpc::ClientContext context;
  v1::RunResponse response;
  EXPECT_EQ(runner_->Run(&context, request, &response).error_code(), grpc::INVALID_ARGUMENT);
}

TEST_F(ServerTest, AClientThatDropsItsWatchCancels) {
  const std::string batch = farm_.Run(2);
  ASSERT_OK_AND_ASSIGN(const auto done, farm_.queue().StartWatch(IdsOf({batch + "-1"})));
  grpc::ClientContext context;
  const auto reader = WatchAndCancelOnDisconnect(context, batch);
  context.TryCancel();
  done->Wait();
  EXPECT_EQ(farm_.Count(batch), (Counts{{"cancelled", 2}}));
}

TEST_F(ServerTest, AShutdownCancelsNothing) {
  const std::string batch = farm_.Run(2);
  grpc::ClientContext context;
  const auto reader = WatchAndCancelOnDisconnect(context, batch);
  server_.reset();
  EXPECT_FALSE(reader->Finish().ok());
  farm_.Restart();
  EXPECT_EQ(farm_.Count(batch), (Counts{{"cancelled", 1}, {"queued", 1}}));
}

TEST_F(ServerTest, AWorkerOfAnotherProtocolIsToldWhatToUpgrade) {
  grpc::ClientContext context;
  const auto stub = v1::WorkerService::NewStub(channel_);
  const auto stream = stub->Work(&context);
  v1::WorkRequest hello;
  hello.mutable_hello()->set_protocol(99);
  stream->Write(hello);
  const grpc::Status status = stream->Finish();
  EXPECT_EQ(status.error_code(), grpc::FAILED_PRECONDITION);
  EXPECT_THAT(status.error_message(), testing::HasSubstr("upgrade the coordinator"));
}

TEST_F(ServerTest, AnImportThatIsDroppedStoresNothing) {
  const auto tune = v1::TuneService::NewStub(channel_);
  constexpr int kImports = 100;
  for (int i = 1; i <= kImports; ++i) {
    grpc::ClientContext context;
    v1::ImportRecordsResponse response;
    const auto writer = tune->ImportRecords(&context, &response);
    v1::ImportRecordsRequest request;
    *request.add_records() = TestRecord("a", i);
    ASSERT_TRUE(writer->Write(request));
    // Some are dropped while the coordinator waits for more.
    std::this_thread::sleep_for(std::chrono::microseconds(20 * i));
    i < kImports ? context.TryCancel() : static_cast<void>(writer->WritesDone());
    EXPECT_EQ(writer->Finish().ok(), i == kImports);
  }
  server_.reset();
  EXPECT_EQ(records_->LastRecord().value(), 1);
}

}  // namespace
}  // namespace kdyno
