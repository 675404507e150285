#include "worker/sandbox/cache_flush.h"

#include <cstddef>
#include <cstdint>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace kdyno {

#ifdef __x86_64__

namespace {

// The plain instruction waits for each line in turn, and is many times slower.
[[gnu::target("clflushopt")]] void FlushLines(std::span<char> bytes) {
  constexpr size_t kLine = 64;
  static const bool kUnordered = [] {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_CLFLUSHOPT) != 0;
  }();
  for (size_t offset = 0; offset < bytes.size(); offset += kLine) {
    kUnordered ? _mm_clflushopt(&bytes[offset]) : _mm_clflush(&bytes[offset]);
  }
}

}  // namespace

void FlushCaches(std::span<char> bytes) {
  FlushLines(bytes);
  _mm_mfence();
}

#elif defined(__aarch64__)

void FlushCaches(std::span<char> bytes) {
  // Where cores differ, Linux answers with the shortest line of any.
  uint64_t cache_type;
  asm("mrs %0, ctr_el0" : "=r"(cache_type));
  const size_t line = size_t{4} << (cache_type >> 16 & 0xf);
  for (size_t offset = 0; offset < bytes.size(); offset += line) {
    asm volatile("dc civac, %0" : : "r"(&bytes[offset]) : "memory");
  }
  asm volatile("dsb sy" : : : "memory");
}

#else
#error "It is not known how to flush this architecture's caches."
#endif

}  // namespace kdyno
