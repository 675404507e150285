// Compilers turn plain loops into calls of these, so they use vectors, or such loops would be
// charged for it.
#include <stdint.h>
#include <string.h>

typedef uint8_t Vector __attribute__((vector_size(128), aligned(1), may_alias));

static void CopyForwards(uint8_t* to, const uint8_t* from, size_t size) {
  for (; size >= sizeof(Vector); size -= sizeof(Vector)) {
    *(Vector*)to = *(const Vector*)from;
    to += sizeof(Vector);
    from += sizeof(Vector);
  }
  if (((uintptr_t)to | (uintptr_t)from) % 8 == 0) {
    for (; size >= 8; size -= 8, to += 8, from += 8) *(uint64_t*)to = *(const uint64_t*)from;
  }
  while (size-- > 0) *to++ = *from++;
}

void* memcpy(void* to, const void* from, size_t size) {
  CopyForwards(to, from, size);
  return to;
}

void* __hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void* to, const void* from, size_t size)
    __attribute__((alias("memcpy")));

void* memmove(void* to, const void* from, size_t size) {
  if ((uintptr_t)to - (uintptr_t)from >= size) {
    CopyForwards(to, from, size);
  } else {
    while (size-- > 0) ((uint8_t*)to)[size] = ((const uint8_t*)from)[size];
  }
  return to;
}

void* memset(void* to, int byte, size_t size) {
  uint8_t* next = to;
  for (; size >= sizeof(Vector); size -= sizeof(Vector), next += sizeof(Vector)) {
    *(Vector*)next = (Vector){0} + (uint8_t)byte;
  }
  if ((uintptr_t)next % 8 == 0) {
    for (; size >= 8; size -= 8, next += 8) *(uint64_t*)next = UINT64_MAX / 0xff * (uint8_t)byte;
  }
  while (size-- > 0) *next++ = byte;
  return to;
}

int memcmp(const void* a, const void* b, size_t size) {
  for (const uint8_t *left = a, *right = b; size-- > 0; ++left, ++right) {
    if (*left != *right) return *left - *right;
  }
  return 0;
}

int bcmp(const void* a, const void* b, size_t size) __attribute__((alias("memcmp")));

size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length] != '\0') ++length;
  return length;
}
