// What a CUDA sandbox itself runs on the GPU. Clang compiles it, with no CUDA toolkit, to PTX that
// is old enough for every supported driver. Any grid will do for each kernel.
#include "worker/cuda/sandbox/rig_kernels.h"

#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#endif

namespace kdyno {
namespace {

using Byte = unsigned char;
using Word = DeviceWord;

template <typename Function>
__device__ void ForEach(Word count, Function function) {
  const Word block = __nvvm_read_ptx_sreg_ntid_x();
  const Word first = block * __nvvm_read_ptx_sreg_ctaid_x() + __nvvm_read_ptx_sreg_tid_x();
  const Word stride = block * __nvvm_read_ptx_sreg_nctaid_x();
  for (Word i = first; i < count; i += stride) function(i);
}

template <typename Element>
__device__ const Element* As(Word address) {
  return reinterpret_cast<const Element*>(address);
}

__device__ double ValueOf(Word bits, Comparing type) {
  switch (type) {
    case Comparing::kF16:
      return static_cast<float>(__builtin_bit_cast(_Float16, static_cast<unsigned short>(bits)));
    case Comparing::kBf16:
      return __builtin_bit_cast(float, static_cast<unsigned>(bits << 16));
    case Comparing::kF32:
      return __builtin_bit_cast(float, static_cast<unsigned>(bits));
    default:
      return __builtin_bit_cast(double, bits);
  }
}

// It may refuse what the host's comparison accepts, since the host has the last word on those.
template <typename Element>
__device__ bool IsRight(const Inspection& task, Word i, Element bits, bool is_poison) {
  const Element expected = As<Element>(task.expected)[i];
  if (task.comparing == Comparing::kBits) return bits == expected;
  const double got = ValueOf(bits, task.comparing);
  const double wanted = ValueOf(expected, task.comparing);
  if (__builtin_isnan(wanted)) return __builtin_isnan(got) && !is_poison;
  if (__builtin_isinf(wanted)) return got == wanted;
  return __builtin_fabs(got - wanted) <= As<float>(task.tolerances)[i];
}

template <typename Element>
__device__ void InspectElements(const Inspection& task, InspectionResult* result) {
  Word unwritten = 0;
  bool changed = false, wrong = false;
  ForEach(task.count, [&](Word i) {
    const Element bits = As<Element>(task.elements)[i];
    const bool is_poison = task.input == 0 && bits == static_cast<Element>(task.poison);
    unwritten += is_poison;
    if (task.input != 0) changed |= bits != As<Element>(task.input)[i];
    if (task.comparing != Comparing::kNothing) wrong |= !IsRight(task, i, bits, is_poison);
  });
  if (unwritten != 0) __atomic_fetch_add(&result->unwritten, unwritten, __ATOMIC_RELAXED);
  if (changed) result->changed = 1;
  if (wrong) result->wrong = 1;
}

// Goes by whole words, of which the first may reach into the tensor.
template <typename Distance>
__device__ void InspectRedZone(Word start, Word size, Word paint, Distance distance, Word* damage) {
  const Word aligned = start / 8 * 8;
  Word nearest = 0;
  ForEach((start + size - aligned) / 8, [&](Word i) {
    if (As<Word>(aligned)[i] == paint) return;
    for (Word address = aligned + 8 * i; address < aligned + 8 * i + 8; ++address) {
      if (address >= start && *As<Byte>(address) != static_cast<Byte>(paint) &&
          ~distance(address) > nearest) {
        nearest = ~distance(address);
      }
    }
  });
  if (nearest != 0) __atomic_fetch_max(damage, nearest, __ATOMIC_RELAXED);
}

}  // namespace

// Copies `from`, or repeats `pattern` if that is null. Both are aligned to words.
extern "C" __global__ void KdynoStage(Word* to, const Word* from, Word pattern, Word bytes) {
  const Word words = bytes / 8;
  ForEach(words, [&](Word i) { to[i] = from != nullptr ? from[i] : pattern; });
  ForEach(bytes % 8, [&](Word i) {
    const Word last = from != nullptr ? from[words] : pattern;
    reinterpret_cast<Byte*>(to + words)[i] = static_cast<Byte>(last >> 8 * i);
  });
}

extern "C" __global__ void KdynoInspect(const Inspection* tasks, InspectionResult* results,
                                        Word count) {
  for (Word t = 0; t < count; ++t) {
    const Inspection task = tasks[t];
    InspectionResult* result = &results[t];
    const Word end = task.elements + task.count * task.element_size;
    InspectRedZone(
        task.elements - task.front, task.front, task.paint,
        [&](Word address) { return task.elements - address; }, &result->front_damage);
    InspectRedZone(
        end, task.back, task.paint, [&](Word address) { return address - end; },
        &result->back_damage);
    if (task.element_size == 1) InspectElements<Byte>(task, result);
    if (task.element_size == 2) InspectElements<unsigned short>(task, result);
    if (task.element_size == 4) InspectElements<unsigned>(task, result);
    if (task.element_size == 8) InspectElements<Word>(task, result);
  }
}

// Brings memory into L2, as clean lines.
extern "C" __global__ void KdynoRead(const Word* from, Word words, Word* sink) {
  Word sum = 0;
  ForEach(words, [&](Word i) { sum += from[i]; });
  if (sum == 0x9e3779b9'7f4a7c15) *sink = sum;  // Almost never, but it keeps the loads.
}

// Fills its block's shared memory.
extern "C" __global__ void KdynoSoil(Word words, Word pattern) {
  extern __shared__ unsigned shared[];
  for (Word i = __nvvm_read_ptx_sreg_tid_x(); i < words; i += __nvvm_read_ptx_sreg_ntid_x())
    static_cast<volatile unsigned*>(shared)[i] = static_cast<unsigned>(pattern);
}

// Holds its stream up until the host opens the gate. A host that waits for the GPU never will.
extern "C" __global__ void KdynoHold(volatile Gate* gate, Word patience_ns) {
  const Word start = __nvvm_read_ptx_sreg_globaltimer();
  while (gate->open == 0) {
    if (__nvvm_read_ptx_sreg_globaltimer() - start > patience_ns) {
      gate->gave_up = 1;
      return;
    }
  }
}

extern "C" __global__ void KdynoNothing() {}

}  // namespace kdyno
