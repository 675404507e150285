// A freestanding program that runs the kernels linked into it, each in a process of its own.
//
// Its argument is a file of 64-bit words, which it changes in place: the number of kernels, then
// for each its wait status, its numbers of inputs and of arguments, each argument's size, and each
// argument's bytes, padded to a word.
#include "core/codegen/testing/harness.h"

#include <stddef.h>
#include <stdint.h>

enum { kPage = 65536 };

// Linux's constants.
enum { kReadWrite = 3, kShared = 1, kPrivateAnonymous = 0x22, kWorkingFolder = -100 };
enum { kOpenForUpdate = 2, kFromEnd = 2, kCoreSize = 4, kChildSignal = 17 };

#ifdef __hexagon__
enum { kAlignment = 128 };
#else
enum { kAlignment = 64 };
#endif

#ifdef __x86_64__
enum { kOpen = 257, kSeek = 8, kMap = 9, kProtect = 10, kClone = 56, kWait = 61 };
enum { kExit = 231, kSetLimit = 160 };
__asm__(
    ".text; .globl _start; _start: mov %rsp, %rdi; call Main\n"
    ".globl SystemCall; SystemCall: mov 8(%rsp), %rax; mov %rcx, %r10; syscall; ret");
#else
enum { kOpen = 56, kSeek = 62, kMap = 222, kProtect = 226, kClone = 220, kWait = 260 };
enum { kExit = 94, kSetLimit = 164 };
#endif
#ifdef __hexagon__
__asm__(
    ".text; .globl _start; _start: r0 = sp; call Main\n"
    ".globl SystemCall; SystemCall: r6 = memw(sp + #0); trap0(#1); jumpr lr");
#elif defined(__aarch64__)
__asm__(
    ".text; .globl _start; _start: mov x0, sp; bl Main\n"
    ".globl SystemCall; SystemCall: mov x8, x6; svc 0; ret");
#endif
long SystemCall(long a, long b, long c, long d, long e, long f, long number);

// A kernel ignores the arguments that it does not take.
typedef void (*Kernel)(char*, char*, char*, char*, char*, char*, char*, char*, char*, char*, char*,
                       char*, char*, char*, char*, char*);
extern const Kernel kKernels[];

// Each kernel runs twice. Memory starts at a guard page the first time, and ends at one the second.
static int second_run;
static int live_blocks;

static void Exit(int status) { SystemCall(status, 0, 0, 0, 0, 0, kExit); }
static size_t RoundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// What a kernel must not read differs between the runs. The first is a NaN in every format.
static char Poison(void) { return second_run ? 0x7b : -1; }

// NOLINTBEGIN(readability-identifier-naming): the C library's, and the runtime's.
void* memset(void* to, int byte, size_t size) {
  for (size_t i = 0; i < size; ++i) ((char*)to)[i] = (char)byte;
  return to;
}

void* memcpy(void* to, const void* from, size_t size) {
  for (size_t i = 0; i < size; ++i) ((char*)to)[i] = ((const char*)from)[i];
  return to;
}

void abort(void) { Exit(kAborted); }

static void* Fenced(size_t alignment, size_t size) {
  const long room = RoundUp(size, kPage);
  const long start = SystemCall(0, room + 2 * kPage, 0, kPrivateAnonymous, -1, 0, kMap) + kPage;
  if (SystemCall(start, room, kReadWrite, 0, 0, 0, kProtect) != 0) return NULL;
  ++live_blocks;
  size = RoundUp(size, alignment);
  return memset((char*)start + (second_run ? room - size : 0), Poison(), size);
}

void* malloc(size_t size) { return Fenced(16, size); }

void free(void* block) { live_blocks -= block != NULL; }

// Runs uneven ranges in turn: every other one backwards, then the rest forwards.
void kdyno_parallel_for(void (*task)(void*, int64_t, int64_t), void* closure, int64_t count,
                        int32_t threads) {
  const int64_t parts = 2 * (int64_t)threads;
  for (int64_t i = 0; i < parts; ++i) {
    const int64_t part = i < threads ? parts - 1 - 2 * i : 2 * (i - threads);
    task(closure, count * part / parts, count * (part + 1) / parts);
  }
}
// NOLINTEND(readability-identifier-naming)

static int Differ(const char* a, const char* b, size_t size) {
  while (size > 0 && a[size - 1] == b[size - 1]) --size;
  return size > 0;
}

static void Run(Kernel kernel, size_t inputs, size_t count, uint64_t* sizes) {
  char* a[kMostArguments] = {0};
  char* bytes = (char*)(sizes + count);
  for (size_t i = 0; i < count; bytes += RoundUp(sizes[i++], 8)) {
    a[i] = Fenced(kAlignment, sizes[i]);
    if (i < inputs) memcpy(a[i], bytes, sizes[i]);
  }
  live_blocks = 0;
  kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13],
         a[14], a[15]);
  if (live_blocks != 0) Exit(kLeaked);

  bytes = (char*)(sizes + count);
  for (size_t i = 0; i < count; bytes += RoundUp(sizes[i++], 8)) {
    for (size_t past = sizes[i]; past % kAlignment != 0; ++past) {
      if (a[i][past] != Poison()) Exit(kWrotePastTheEnd);
    }
    if (i >= inputs && !second_run) memcpy(bytes, a[i], sizes[i]);
    if (Differ(a[i], bytes, sizes[i])) Exit(i < inputs ? kChangedAnInput : kUnsteady);
  }
}

void Main(const long* stack) {
  const long no_core_dumps[2] = {0, 0};
  SystemCall(kCoreSize, (long)no_core_dumps, 0, 0, 0, 0, kSetLimit);
  const long file = SystemCall(kWorkingFolder, stack[2], kOpenForUpdate, 0, 0, 0, kOpen);
#ifdef __hexagon__
  int64_t size;  // With 32 bits, the offset comes in halves and the answer in memory.
  SystemCall(file, 0, 0, (long)&size, kFromEnd, 0, kSeek);
#else
  const long size = SystemCall(file, 0, kFromEnd, 0, 0, 0, kSeek);
#endif
  uint64_t* words = (uint64_t*)SystemCall(0, size, kReadWrite, kShared, file, 0, kMap);

  const uint64_t kernels = *words++;
  for (uint64_t k = 0; k < kernels; ++k) {
    const uint64_t count = words[2];
    uint64_t* sizes = words + 3;
    const long child = SystemCall(kChildSignal, 0, 0, 0, 0, 0, kClone);
    if (child == 0) {
      for (second_run = 0; second_run < 2; ++second_run) Run(kKernels[k], words[1], count, sizes);
      Exit(0);
    }
    if (child < 0 || SystemCall(child, (long)words, 0, 0, 0, 0, kWait) != child) Exit(1);
    words = sizes + count;
    for (uint64_t i = 0; i < count; ++i) words += RoundUp(sizes[i], 8) / 8;
  }
  Exit(0);
}
