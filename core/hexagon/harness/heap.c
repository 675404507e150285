// A stack of blocks. A kernel frees what it took before it returns, so that is all it mostly needs,
// and each of its calls costs the same few packets.
#include <stdlib.h>
#include <string.h>

#include "core/hexagon/harness/harness.h"

enum { kLeastAlignment = 16, kInvalid = 22, kNoMemory = 12 };

// It lies just before its bytes.
struct Block {
  struct Block* below;
  size_t size;
  int is_free;
};

static uintptr_t heap_start, heap_end;
static struct Block* top;  // Never free.
static int holes;          // Free blocks under the top.

void KdynoSetHeap(char* start, size_t size) {
  heap_start = (uintptr_t)start;
  heap_end = heap_start + size;
}

static void* FillHole(size_t alignment, size_t size) {
  for (struct Block* block = top; block != NULL; block = block->below) {
    if (!block->is_free || block->size < size || ((uintptr_t)(block + 1) & (alignment - 1)) != 0) {
      continue;
    }
    block->is_free = 0;
    --holes;
    return block + 1;
  }
  return NULL;
}

void* aligned_alloc(size_t alignment, size_t size) {
  if (__builtin_popcountg(alignment) != 1) return NULL;
  if (alignment < kLeastAlignment) alignment = kLeastAlignment;
  void* hole = holes > 0 ? FillHole(alignment, size) : NULL;
  if (hole != NULL) return hole;

  const uintptr_t unused = top != NULL ? (uintptr_t)(top + 1) + top->size : heap_start;
  const uint64_t start = ((uint64_t)unused + sizeof *top + alignment - 1) & -(uint64_t)alignment;
  if (start + size > heap_end) {
    kdyno_mailbox->heap_ran_out = 1;
    return NULL;
  }
  struct Block* block = (struct Block*)(uintptr_t)start - 1;
  *block = (struct Block){.below = top, .size = size};
  top = block;
  return block + 1;
}

void free(void* bytes) {
  if (bytes == NULL) return;
  struct Block* block = (struct Block*)bytes - 1;
  if (block->is_free) abort();
  block->is_free = 1;
  for (++holes; top != NULL && top->is_free; --holes) top = top->below;
}

void* malloc(size_t size) { return aligned_alloc(kLeastAlignment, size); }

void* calloc(size_t count, size_t size) {
  void* bytes = __builtin_mul_overflow(count, size, &size) ? NULL : malloc(size);
  return bytes != NULL ? memset(bytes, 0, size) : NULL;
}

void* realloc(void* bytes, size_t size) {
  const size_t held = bytes != NULL ? ((struct Block*)bytes - 1)->size : 0;
  if (bytes != NULL && size <= held) return bytes;
  void* larger = malloc(size);
  if (larger == NULL) return NULL;
  memcpy(larger, bytes, held);
  free(bytes);
  return larger;
}

int posix_memalign(void** block, size_t alignment, size_t size) {
  if (__builtin_popcountg(alignment) != 1) return kInvalid;
  *block = aligned_alloc(alignment, size);
  return *block != NULL ? 0 : kNoMemory;
}
