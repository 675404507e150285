#include "core/artifact/tvm_cuda_module.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/artifact/elf_symbols.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

using Format = TvmCudaModule::Format;

constexpr std::pair<std::string_view, Format> kFormats[] = {{"cuda", Format::kSource},
                                                            {"ptx", Format::kPtx},
                                                            {"cubin", Format::kCubin},
                                                            {"fatbin", Format::kFatbin}};
constexpr int32_t kTensorMapFlag = 1;

// Reads from the front of some bytes. Once they have run out, it gives zeros and is not ok.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  template <typename Value>
  Value Read() {
    Value value = {};
    if (const std::string_view bytes = Take(sizeof value); ok_) {
      std::memcpy(&value, bytes.data(), bytes.size());
    }
    return value;
  }

  std::string_view String() { return Take(Read<uint64_t>()); }

  // Calls `read_item` for each item of a list.
  template <typename Function>
  void ForEach(Function read_item) {
    for (auto count = Read<uint64_t>(); count > 0 && ok_; --count) read_item();
  }

  template <typename Value>
  std::vector<Value> List() {
    std::vector<Value> values;
    ForEach([&] { values.push_back(Read<Value>()); });
    return values;
  }

  bool ok() const { return ok_; }

 private:
  std::string_view Take(uint64_t size) {
    ok_ &= size <= rest_.size();
    if (!ok_) return {};
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
  bool ok_ = true;
};

absl::Status Damaged() {
  return absl::InvalidArgumentError(
      "its device module is damaged, or in a format that TVM 0.27 does not write: build it again");
}

TvmCudaKernel ReadKernel(Cursor& cursor) {
  TvmCudaKernel kernel;
  cursor.String();  // The table's key.
  kernel.name = cursor.String();
  kernel.argument_types = cursor.List<DLDataType>();
  cursor.ForEach([&] { kernel.launch_tags.emplace_back(cursor.String()); });
  cursor.ForEach([&] { kernel.takes_tensor_map |= cursor.Read<int32_t>() == kTensorMapFlag; });
  return kernel;
}

absl::StatusOr<TvmCudaModule> ReadModule(Cursor cursor) {
  std::string_view format = cursor.String();
  if (format == "cuda.module.v1") format = cursor.String();
  const auto* known = std::ranges::find(kFormats, format, [](auto& entry) { return entry.first; });
  if (known == std::end(kFormats)) return Damaged();
  TvmCudaModule module = {.format = known->second};
  cursor.ForEach([&] { module.kernels.push_back(ReadKernel(cursor)); });
  module.code = cursor.String();
  if (!cursor.ok()) return Damaged();
  return module;
}

absl::StatusOr<std::optional<TvmCudaModule>> ReadBlob(std::string_view blob) {
  Cursor cursor(Cursor(blob).String());
  const size_t tree_rows = cursor.List<uint64_t>().size();
  cursor.List<uint64_t>();
  std::optional<TvmCudaModule> module;
  for (size_t i = 1; i < tree_rows; ++i) {
    const std::string_view kind = cursor.String();
    if (kind == "_lib") continue;
    const Cursor contents(cursor.String());
    if (!cursor.ok()) break;
    if (kind != "cuda" || module) {
      return absl::InvalidArgumentError(
          absl::StrCat("it holds ", kind == "cuda" ? "a second" : "a", " '", ToValidUtf8(kind),
                       "' module: build one function, for an llvm or a cuda target"));
    }
    KDYNO_ASSIGN_OR_RETURN(module, ReadModule(contents));
  }
  if (!cursor.ok()) return Damaged();
  return module;
}

}  // namespace

absl::StatusOr<std::optional<TvmCudaModule>> ReadTvmCudaModule(
    std::span<const std::string> objects) {
  for (const std::string& object : objects) {
    if (const auto blob = FindElfData(object, "__tvm_ffi__library_bin")) return ReadBlob(*blob);
    if (FindElfData(object, "__tvm_dev_mblob")) {
      return absl::InvalidArgumentError(
          "its device module is from a TVM that predates tvm-ffi: build it with a newer TVM");
    }
  }
  return std::nullopt;
}

}  // namespace kdyno
