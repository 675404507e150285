#include "core/artifact/tvm_cuda_module.h"

#include <elf.h>

#include "core/base/status_matchers.h"

// Artifacts from TVM itself are read in tests/tvm/test_cuda.py. These are for the damaged ones.

namespace kdyno {
namespace {

template <typename Value>
std::string Bytes(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string Count(uint64_t count) { return Bytes(count); }
std::string String(const std::string& text) { return Count(text.size()) + text; }

std::string Object(const std::string& data, const std::string& name = "__tvm_ffi__library_bin") {
  constexpr uint64_t kSymbolAt = sizeof(Elf64_Ehdr) + 3 * sizeof(Elf64_Shdr);
  constexpr uint64_t kNameAt = kSymbolAt + sizeof(Elf64_Sym);
  const Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                             .e_type = ET_REL,
                             .e_shoff = sizeof(Elf64_Ehdr),
                             .e_shnum = 3};
  const Elf64_Shdr sections[] = {
      {.sh_type = SHT_SYMTAB, .sh_offset = kSymbolAt, .sh_size = sizeof(Elf64_Sym), .sh_link = 1},
      {.sh_offset = kNameAt, .sh_size = name.size()},
      {.sh_offset = kNameAt + name.size(), .sh_size = data.size()}};
  return Bytes(header) + Bytes(sections) + Bytes(Elf64_Sym{.st_shndx = 2, .st_size = data.size()}) +
         name + data;
}

std::string Module(const std::string& format) {
  return String(format) + Count(1) + String("k") + String("k") + Count(1) +
         Bytes(DLDataType{kDLOpaqueHandle, 64, 1}) + Count(2) + String("blockIdx.x") +
         String("threadIdx.x") + Count(1) + Bytes(int32_t{0}) + String("the code");
}

std::string Blob(const std::string& kind, const std::string& module) {
  const std::string tree = Count(3) + Count(0) + Count(1) + Count(1) + Count(1) + Count(1);
  return String(tree + String("_lib") + String(kind) + String(module));
}

absl::StatusOr<std::optional<TvmCudaModule>> Read(const std::string& object) {
  return ReadTvmCudaModule(std::vector{Object("", "host_code"), object});
}

TEST(ReadTvmCudaModule, ReadsTheKernelsAndTheCodeOfEitherVersion) {
  for (const std::string& bytes :
       {Module("ptx"), String("cuda.module.v1") + Module("ptx") + Count(0)}) {
    ASSERT_OK_AND_ASSIGN(const auto found, Read(Object(Blob("cuda", bytes))));
    const TvmCudaModule module = found.value_or(TvmCudaModule());
    EXPECT_EQ(module.format, TvmCudaModule::Format::kPtx);
    EXPECT_EQ(module.code, "the code");
    const TvmCudaKernel& kernel = module.kernels.at(0);
    EXPECT_EQ(kernel.name, "k");
    EXPECT_EQ(kernel.argument_types.at(0).code, kDLOpaqueHandle);
    EXPECT_THAT(kernel.launch_tags, testing::ElementsAre("blockIdx.x", "threadIdx.x"));
  }
}

TEST(ReadTvmCudaModule, ACpuArtifactHasNone) { EXPECT_FALSE(Read("no object").value()); }

TEST(ReadTvmCudaModule, RefusesWhatItCannotRun) {
  EXPECT_THAT(Read(Object(Blob("opencl", ""))), FailsWith("'opencl' module"));
  EXPECT_THAT(Read(Object(Blob("cuda", Module("hsaco")))), FailsWith("format"));
  EXPECT_THAT(Read(Object("", "__tvm_dev_mblob")), FailsWith("newer TVM"));
}

TEST(ReadTvmCudaModule, NoCutAndNoHugeCountGetsPast) {
  const std::string module = Module("cubin");
  for (size_t size = 0; size < module.size(); ++size) {
    EXPECT_THAT(Read(Object(Blob("cuda", module.substr(0, size)))), FailsWith("damaged"));
  }
  const std::string object = Object(Blob("cuda", module));
  for (size_t size = 0; size < object.size(); ++size) {
    EXPECT_FALSE(Read(object.substr(0, size)).value_or(std::nullopt)) << size;
  }
  EXPECT_THAT(Read(Object(Blob("cuda", String("ptx") + Count(UINT64_MAX)))), FailsWith("damaged"));
}

}  // namespace
}  // namespace kdyno
