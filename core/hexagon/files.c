// In C, because C++ has no #embed yet.
#include "core/hexagon/files.h"

static const unsigned char kLibrary[] = {
#embed "core/hexagon/library.bin"
};
static const unsigned char kHarness[] = {
#embed "core/hexagon/harness.bin"
};
static const unsigned char kEmptyProgram[] = {
#embed "core/hexagon/empty_program.bin"
};
static const unsigned char kAssert[] = {
#embed "core/hexagon/include/assert.h"
};
static const unsigned char kMath[] = {
#embed "core/hexagon/include/math.h"
};
static const unsigned char kSignal[] = {
#embed "core/hexagon/include/signal.h"
};
static const unsigned char kStdio[] = {
#embed "core/hexagon/include/stdio.h"
};
static const unsigned char kStdlib[] = {
#embed "core/hexagon/include/stdlib.h"
};
static const unsigned char kString[] = {
#embed "core/hexagon/include/string.h"
};
static const unsigned char kCstddef[] = {
#embed "core/hexagon/include/cstddef"
};
static const unsigned char kCstdint[] = {
#embed "core/hexagon/include/cstdint"
};

#define FILE_OF(name, array) {name, (const char*)array, sizeof array}
// C++'s name for one of C's headers.
#define ALIAS_OF(name) {"c" name, "#include <" name ".h>", sizeof "#include <" name ".h>" - 1}

const struct HexagonFile kHexagonLibrary = FILE_OF("library.o", kLibrary);
const struct HexagonFile kHexagonHarness = FILE_OF("harness.o", kHarness);
const struct HexagonFile kHexagonEmptyProgram = FILE_OF("empty", kEmptyProgram);

const struct HexagonFile kHexagonHeaders[] = {
    FILE_OF("assert.h", kAssert),
    FILE_OF("math.h", kMath),
    FILE_OF("signal.h", kSignal),
    FILE_OF("stdio.h", kStdio),
    FILE_OF("stdlib.h", kStdlib),
    FILE_OF("string.h", kString),
    FILE_OF("cstddef", kCstddef),
    FILE_OF("cstdint", kCstdint),
    ALIAS_OF("assert"),
    ALIAS_OF("float"),
    ALIAS_OF("limits"),
    ALIAS_OF("math"),
    ALIAS_OF("signal"),
    ALIAS_OF("stdio"),
    ALIAS_OF("stdlib"),
    ALIAS_OF("string"),
    {},
};
