#include "worker/cuda/sandbox/device_bench.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/status_macros.h"
#include "core/runner/poison.h"

namespace kdyno {
namespace {

constexpr size_t kLeastRedZone = 64 << 10;
constexpr size_t kAlignment = 256;  // As cudaMalloc's.
constexpr size_t kWarmingSlices = 16;

Comparing ComparingOf(Dtype dtype) {
  switch (dtype) {
    case Dtype::kF16:
      return Comparing::kF16;
    case Dtype::kBf16:
      return Comparing::kBf16;
    case Dtype::kF32:
      return Comparing::kF32;
    case Dtype::kF64:
      return Comparing::kF64;
    default:
      return Comparing::kBits;
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<DeviceBench>> DeviceBench::Create(
    const Context& context, std::span<const SandboxArgument> arguments, Mapping arena) {
  std::shared_ptr<DeviceBench> bench(new DeviceBench(context, arguments.size(), std::move(arena)));
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].is_tensor) KDYNO_RETURN_IF_ERROR(bench->AddTensor(i, arguments[i]));
  }
  KDYNO_ASSIGN_OR_RETURN(
      bench->worksheet_,
      DeviceMemory::Allocate(context,
                             arguments.size() * (sizeof(InspectionResult) + sizeof(Inspection))));
  KDYNO_RETURN_IF_ERROR(bench->PaintRedZones());
  KDYNO_RETURN_IF_ERROR(context.Synchronize());
  return bench;
}

DeviceBench::DeviceBench(const Context& context, size_t arguments, Mapping arena)
    : context_(context), argument_count_(arguments), arena_(std::move(arena)) {}

absl::Status DeviceBench::AddTensor(size_t position, const SandboxArgument& argument) {
  const size_t bytes = argument.place.size;
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<DeviceMemory> memory,
                         DeviceMemory::Allocate(context_, bytes + 2 * kLeastRedZone));
  // All that does not fault is red zone.
  const CUdeviceptr elements =
      memory->address() + RoundUp((memory->size() - bytes) / 2, kAlignment);
  const uint64_t paint = uint64_t{0x01010101'01010101} * RedZonePaint(argument.writable, position);
  tensors_.push_back({position, argument, std::move(memory), elements, paint});
  return absl::OkStatus();
}

absl::Status DeviceBench::PaintRedZones() const {
  for (const Tensor& tensor : tensors_) {
    const DeviceMemory& memory = *tensor.memory;
    KDYNO_RETURN_IF_ERROR(context_.Fill(memory.address(), tensor.paint, memory.size()));
  }
  return absl::OkStatus();
}

std::vector<KernelArgument> DeviceBench::ForKernel(
    std::span<const SandboxArgument> arguments) const {
  std::vector<KernelArgument> bound;
  for (const SandboxArgument& argument : arguments) {
    bound.push_back({.dtype = argument.dtype,
                     .shape = {argument.shape.begin(), argument.shape.begin() + argument.rank},
                     .scalar_bits = argument.scalar_bits,
                     .on_gpu = true});
  }
  for (const Tensor& tensor : tensors_) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    bound[tensor.position].elements = reinterpret_cast<void*>(tensor.elements);
  }
  return bound;
}

absl::Status DeviceBench::Store(uint64_t name, const Mapping& parcel) {
  const std::string_view bytes = parcel.view();
  auto node = parcels_.extract(name);
  Parcel stored = node ? std::move(node.mapped()) : Parcel();
  const auto* entries = reinterpret_cast<const ParcelEntry*>(bytes.data());
  stored.entries.assign(entries, entries + argument_count_);
  if (!stored.memory || stored.memory->size() < bytes.size()) {
    KDYNO_ASSIGN_OR_RETURN(stored.memory, DeviceMemory::Allocate(context_, bytes.size()));
  }
  KDYNO_CUDA(context_.driver(), cuMemcpyHtoD, stored.memory->address(), bytes.data(), bytes.size());
  parcels_.emplace(name, std::move(stored));
  return absl::OkStatus();
}

uint64_t DeviceBench::PoisonOf(const Tensor& tensor) const {
  uint64_t word = 0;
  Poison(tensor.argument.dtype, poison_round_).Fill({reinterpret_cast<char*>(&word), sizeof word});
  return word;
}

absl::Status DeviceBench::Stage(uint64_t name, uint64_t poison_round) {
  staged_ = &parcels_.at(name);
  poison_round_ = poison_round;
  return Restore(~ArgumentSet());
}

absl::Status DeviceBench::Restore(const ArgumentSet& arguments) const {
  for (const Tensor& tensor : tensors_) {
    if (!arguments[tensor.position]) continue;
    const size_t bytes = tensor.argument.place.size;
    const CUdeviceptr input = staged_->At(staged_->entries[tensor.position].input);
    KDYNO_RETURN_IF_ERROR(input != 0 ? context_.Copy(tensor.elements, input, bytes)
                                     : context_.Fill(tensor.elements, PoisonOf(tensor), bytes));
  }
  return absl::OkStatus();
}

// The tensors take turns, so that L2 keeps the same share of each. Outputs are left dirty: a kernel
// that found the cache clean would end before its own were written back, and seem too fast.
absl::Status DeviceBench::Warm() const {
  for (size_t slice = 0; slice < kWarmingSlices; ++slice) {
    for (const Tensor& tensor : tensors_) {
      const size_t size = tensor.argument.place.size;
      const size_t step = RoundUp(size / kWarmingSlices + 1, kAlignment);
      if (slice * step >= size) continue;
      const CUdeviceptr start = tensor.elements + slice * step;
      const size_t bytes = std::min(step, size - slice * step);
      KDYNO_RETURN_IF_ERROR(tensor.was_written ? context_.Copy(start, start, bytes)
                                               : context_.Read(start, bytes));
    }
  }
  return absl::OkStatus();
}

Inspection DeviceBench::PlanInspection(const Tensor& tensor) const {
  const ParcelEntry& entry = staged_->entries[tensor.position];
  const size_t bytes = tensor.argument.place.size;
  const size_t element_size = InfoOf(tensor.argument.dtype).size;
  const size_t front = tensor.elements - tensor.memory->address();
  return {.elements = tensor.elements,
          .count = bytes / element_size,
          .element_size = element_size,
          .front = front,
          .back = tensor.memory->size() - front - bytes,
          .paint = tensor.paint,
          .input = staged_->At(entry.input),
          .poison = PoisonOf(tensor),
          .expected = staged_->At(entry.expected),
          .tolerances = staged_->At(entry.tolerances),
          .comparing = entry.expected == ParcelEntry::kAbsent ? Comparing::kNothing
                       : entry.tolerances == ParcelEntry::kAbsent
                           ? Comparing::kBits
                           : ComparingOf(tensor.argument.dtype)};
}

absl::Status DeviceBench::Inspect(std::span<TensorFindings> findings) {
  if (tensors_.empty()) return absl::OkStatus();
  const Driver& driver = context_.driver();
  std::vector<InspectionResult> results(tensors_.size());
  const size_t result_bytes = std::span(results).size_bytes();
  std::string sheet(result_bytes, '\0');
  for (const Tensor& tensor : tensors_) {
    const Inspection task = PlanInspection(tensor);
    sheet.append(reinterpret_cast<const char*>(&task), sizeof task);
  }
  const CUdeviceptr on_device = worksheet_->address();
  KDYNO_CUDA(driver, cuMemcpyHtoD, on_device, sheet.data(), sheet.size());
  KDYNO_RETURN_IF_ERROR(context_.Inspect(on_device + result_bytes, on_device, tensors_.size()));
  KDYNO_CUDA(driver, cuMemcpyDtoH, results.data(), on_device, result_bytes);

  for (size_t t = 0; t < tensors_.size(); ++t) {
    Tensor& tensor = tensors_[t];
    const TensorPlace& place = tensor.argument.place;
    const InspectionResult& result = results[t];
    const ParcelEntry& entry = staged_->entries[tensor.position];
    tensor.was_written = entry.input == ParcelEntry::kAbsent || result.changed != 0;
    const bool is_suspect = result.wrong != 0 || (result.changed != 0 && !tensor.argument.writable);
    const bool fetch = is_suspect || entry.fetch;
    findings[tensor.position] = {
        .fetched = fetch,
        .changed = result.changed != 0,
        .has_stray_write = result.front_damage != 0 || result.back_damage != 0,
        .stray_offset = result.back_damage != 0
                            ? static_cast<int64_t>(place.size + ~result.back_damage)
                            : -static_cast<int64_t>(~result.front_damage),
        .unwritten = result.unwritten};
    if (fetch && place.size > 0) {
      KDYNO_CUDA(driver, cuMemcpyDtoH, &arena_.bytes()[place.region_offset + place.front_size],
                 tensor.elements, place.size);
    }
  }
  return absl::OkStatus();
}

}  // namespace kdyno
