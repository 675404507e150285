// The double's modules, launches, streams and events. It reads real cubins and PTX for the names of
// their kernels, and runs the twins of those names. The PTX that kdyno generates is emulated.
#include <elf.h>

#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "tests/cuda/double/state.h"

using namespace driver_double;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
struct CUfunc_st {
  // As many as have room for their registers, or as many as generated PTX asks for.
  uint64_t MostThreads() const { return twin && twin->emulated ? twin->emulated->threads : 896; }

  std::string name;
  std::optional<Twin> twin;
  int most_dynamic_bytes = kPlainSharedBytes;
};

struct CUmod_st {
  std::map<std::string, CUfunc_st> functions;
};

struct CUevent_st : Event {};

namespace {

std::set<CUmodule> modules;
std::set<CUfunction> functions;

Stream* StreamOf(CUstream stream) { return reinterpret_cast<Stream*>(stream); }

template <typename Value>
Value ReadAt(const char* bytes, size_t offset) {
  Value value;
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

// Like the real driver, it trusts the sizes in the image.
CUresult ReadImage(const char* bytes, std::string_view& image) {
  if (std::strncmp(bytes, "\x50\xed\x55\xba", 4) == 0) {
    image = {bytes, ReadAt<uint16_t>(bytes, 6) + ReadAt<uint64_t>(bytes, 8)};
    return CUDA_SUCCESS;
  }
  if (std::strncmp(bytes, ELFMAG, SELFMAG) == 0) {
    const auto header = ReadAt<Elf64_Ehdr>(bytes, 0);
    image = {bytes, header.e_shoff};
    const unsigned architecture =
        header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
    if (header.e_machine != EM_CUDA) return CUDA_ERROR_INVALID_IMAGE;
    return architecture == kArchitecture ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
  }
  image = bytes;
  const size_t version = image.find(".version ");
  if (version == std::string_view::npos) return CUDA_ERROR_INVALID_IMAGE;
  // CUDA 12.2 has PTX 8.2.
  const int needed = 4000 + 1000 * (bytes[version + 9] - '0') + 10 * (bytes[version + 11] - '0');
  return needed <= DriverVersion() ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

}  // namespace

CUresult cuModuleLoadDataEx(CUmodule* module, const void* bytes, unsigned count,
                            CUjit_option* options, void** values) {
  REQUIRE_CONTEXT()
  REQUIRE(count == 0 || (options != nullptr && values != nullptr), INVALID_VALUE)
  std::string_view image;
  if (const CUresult result = ReadImage(static_cast<const char*>(bytes), image)) return result;
  modules.insert(*module = new CUmod_st);
  for (const std::string_view marker : {".entry ", ".nv.info."}) {
    for (size_t at = 0; (at = image.find(marker, at)) != std::string_view::npos;) {
      at += marker.size();
      const std::string name(
          image.substr(at, image.find_first_of(std::string_view("( \n\0", 4), at) - at));
      functions.insert(&((*module)->functions[name] = {.name = name, .twin = Twin::Find(name)}));
    }
  }
  if (image.starts_with("// kdyno launches")) {
    for (auto& [name, kernel] : emulator::ParsePtx(image)) {
      (*module)->functions[name].twin = Twin::Emulating(std::move(kernel));
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
  const std::string image(std::istreambuf_iterator<char>(file), {});
  return cuModuleLoadDataEx(module, image.c_str(), 0, nullptr, nullptr);
}

CUresult cuModuleUnload(CUmodule module) {
  REQUIRE_CONTEXT()
  REQUIRE(modules.erase(module) == 1, INVALID_HANDLE)
  for (auto& [name, function] : module->functions) functions.erase(&function);
  delete module;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  REQUIRE_CONTEXT()
  REQUIRE(modules.contains(module), INVALID_HANDLE)
  if (!module->functions.contains(name)) return CUDA_ERROR_NOT_FOUND;
  *function = &module->functions[name];
  REQUIRE((*function)->twin.has_value(), NOT_SUPPORTED)
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  REQUIRE(modules.contains(module), INVALID_HANDLE)
  *count = module->functions.size();
  return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctions(CUfunction* listed, unsigned most, CUmodule module) {
  REQUIRE(modules.contains(module) && listed != nullptr, INVALID_HANDLE)
  for (auto& [name, function] : module->functions) {
    if (most-- == 0) break;
    *listed++ = &function;
  }
  return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  REQUIRE(functions.contains(function), INVALID_HANDLE)
  *name = function->name.c_str();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  REQUIRE(functions.contains(function) && function->twin && offset != nullptr, INVALID_HANDLE)
  if (index >= function->twin->parameters.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = 8 * index;
  *size = function->twin->parameters[index].size;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  REQUIRE_CONTEXT()
  REQUIRE(functions.contains(function), INVALID_HANDLE)
  const std::map<CUfunction_attribute, int> values = {
      {CU_FUNC_ATTRIBUTE_NUM_REGS, 72},
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->MostThreads()},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 0},
      {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 16},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function->most_dynamic_bytes}};
  REQUIRE(values.contains(attribute), INVALID_VALUE)
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  REQUIRE_CONTEXT()
  REQUIRE(functions.contains(function), INVALID_HANDLE)
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
              value <= kMostSharedBytes,
          INVALID_VALUE)
  function->most_dynamic_bytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  REQUIRE_CONTEXT()
  REQUIRE(functions.contains(function) && function->twin, INVALID_HANDLE)
  const uint64_t threads = uint64_t{config->blockDimX} * config->blockDimY * config->blockDimZ;
  REQUIRE(threads >= 1 && threads <= 1024 && config->blockDimZ <= 64, INVALID_VALUE)
  REQUIRE(threads <= function->MostThreads(), LAUNCH_OUT_OF_RESOURCES)
  REQUIRE(config->gridDimX - 1 < INT32_MAX && config->gridDimY - 1 < 65535 &&
              config->gridDimZ - 1 < 65535,
          INVALID_VALUE)
  REQUIRE(config->sharedMemBytes <= static_cast<unsigned>(function->most_dynamic_bytes),
          INVALID_VALUE)
  REQUIRE(extra == nullptr && (parameters != nullptr || function->twin->parameters.empty()),
          INVALID_VALUE)
  gpu.Launch(StreamOf(config->hStream), function->name, *function->twin, *config, parameters);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  const CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                                 block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  REQUIRE_CONTEXT()
  *stream = reinterpret_cast<CUstream>(gpu.CreateStream(flags != CU_STREAM_NON_BLOCKING));
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  REQUIRE_CONTEXT()
  REQUIRE(event != nullptr && flags == CU_EVENT_WAIT_DEFAULT, INVALID_VALUE)
  gpu.Wait(StreamOf(stream), *event);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  REQUIRE_CONTEXT()
  *event = new CUevent_st{{.has_time = (flags & CU_EVENT_DISABLE_TIMING) == 0}};
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  REQUIRE_CONTEXT()
  gpu.Record(StreamOf(stream), *event);
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent stop) {
  REQUIRE_CONTEXT()
  REQUIRE(start->recorded && stop->recorded && start->has_time && stop->has_time, INVALID_HANDLE)
  REQUIRE(start->pending == 0 && stop->pending == 0, NOT_READY)
  *milliseconds = static_cast<float>((stop->at_ns - start->at_ns) / 1e6);
  return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  REQUIRE_CONTEXT()
  REQUIRE(context != nullptr, INVALID_CONTEXT)
  gpu.RecordAllStreams(*event);
  return CUDA_SUCCESS;
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event) {
  REQUIRE_CONTEXT()
  REQUIRE(context != nullptr, INVALID_CONTEXT)
  gpu.MakeAllStreamsWait(*event);
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
