#include "worker/cpu/loader/tvm_kernel.h"

#include <dlpack/dlpack.h>

#include <bit>
#include <deque>
#include <vector>

#include "worker/cpu/loader/tvm_runtime.h"

namespace kdyno {
namespace {

struct TypeCodes {
  int32_t integer, boolean, real, tensor;
};

constexpr TypeCodes kFfiCodes = {.integer = 1, .boolean = 2, .real = 3, .tensor = 7};
constexpr TypeCodes kPackedCodes = {.integer = 0, .boolean = 0, .real = 2, .tensor = 7};

using FfiEntry = int (*)(void* self, const TvmAny* arguments, int32_t count, TvmAny* result);
using PackedEntry = int (*)(uint64_t* values, int32_t* types, int32_t count, uint64_t* result,
                            int32_t* result_type, void* resource);

DLDataType DataTypeOf(Dtype dtype, TvmAbi abi) {
  const auto bits = static_cast<uint8_t>(8 * InfoOf(dtype).size);
  switch (InfoOf(dtype).kind) {
    case DtypeKind::kBool:
      return abi == TvmAbi::kFfi ? DLDataType{kDLBool, bits, 1} : DLDataType{kDLUInt, 1, 1};
    case DtypeKind::kSigned:
      return {kDLInt, bits, 1};
    case DtypeKind::kUnsigned:
      return {kDLUInt, bits, 1};
    case DtypeKind::kFloat:
      if (dtype == Dtype::kBf16) return {kDLBfloat, bits, 1};
      return {kDLFloat, bits, 1};
  }
}

class TvmKernel final : public Kernel {
 public:
  TvmKernel(TvmAbi abi, void* function, std::span<const KernelArgument> arguments)
      : abi_(abi), function_(function) {
    for (const KernelArgument& argument : arguments) {
      const TvmAny any = Pack(argument);
      anys_.push_back(any);
      types_.push_back(any.type);
      values_.push_back(any.value);
    }
  }

  bool Call() override {
    const auto count = static_cast<int32_t>(anys_.size());
    TvmAny result = {};
    if (abi_ == TvmAbi::kFfi)
      return reinterpret_cast<FfiEntry>(function_)(nullptr, anys_.data(), count, &result) == 0;
    return reinterpret_cast<PackedEntry>(function_)(values_.data(), types_.data(), count,
                                                    &result.value, &result.type, nullptr) == 0;
  }

  absl::Status LastError() const override { return LastTvmError(); }

 private:
  struct Tensor {
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    DLTensor header;
  };

  TvmAny Pack(const KernelArgument& argument) {
    const TypeCodes& codes = abi_ == TvmAbi::kFfi ? kFfiCodes : kPackedCodes;
    if (argument.is_tensor())
      return {codes.tensor, 0, reinterpret_cast<uintptr_t>(&AddTensor(argument))};
    if (!IsFloat(argument.dtype)) {
      return {argument.dtype == Dtype::kBool ? codes.boolean : codes.integer, 0,
              argument.scalar_bits};
    }
    double value;
    DecodeElements(argument.dtype, &argument.scalar_bits, {&value, 1});
    return {codes.real, 0, std::bit_cast<uint64_t>(value)};
  }

  DLTensor& AddTensor(const KernelArgument& argument) {
    Tensor& tensor = tensors_.emplace_back();
    tensor.shape = argument.shape;
    tensor.strides.assign(tensor.shape.size(), 1);
    for (size_t axis = tensor.shape.size(); axis > 1; --axis) {
      tensor.strides[axis - 2] = tensor.strides[axis - 1] * tensor.shape[axis - 1];
    }
    tensor.header = {.data = argument.elements,
                     .device = {argument.on_gpu ? kDLCUDA : kDLCPU, 0},
                     .ndim = static_cast<int32_t>(tensor.shape.size()),
                     .dtype = DataTypeOf(argument.dtype, abi_),
                     .shape = tensor.shape.data(),
                     .strides = tensor.strides.data()};
    return tensor.header;
  }

  const TvmAbi abi_;
  void* const function_;

  std::deque<Tensor> tensors_;
  std::vector<TvmAny> anys_;
  std::vector<int32_t> types_;
  std::vector<uint64_t> values_;
};

}  // namespace

std::unique_ptr<Kernel> BindTvmKernel(TvmAbi abi, void* function,
                                      std::span<const KernelArgument> arguments,
                                      const Symbols& symbols, int threads) {
  ConnectTvmRuntime(symbols, threads);
  return std::make_unique<TvmKernel>(abi, function, arguments);
}

}  // namespace kdyno
