// What the build has made for Hexagon, so that no program needs a folder of data beside it.
#ifndef KDYNO_CORE_HEXAGON_FILES_H_
#define KDYNO_CORE_HEXAGON_FILES_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct HexagonFile {
  const char* name;
  const char* bytes;
  size_t size;
};

// The objects that a kernel is linked with: the routines that it may call, and what calls it.
extern const struct HexagonFile kHexagonLibrary;
extern const struct HexagonFile kHexagonHarness;

// A program of those two alone, for trying a simulator.
extern const struct HexagonFile kHexagonEmptyProgram;

// The library's headers. One with no name ends the list.
extern const struct HexagonFile kHexagonHeaders[];

#ifdef __cplusplus
}
#endif

#endif  // KDYNO_CORE_HEXAGON_FILES_H_
