// Tells what a file for NVIDIA's GPUs is, before the driver sees it.
#ifndef KDYNO_CORE_ARTIFACT_DEVICE_CODE_H_
#define KDYNO_CORE_ARTIFACT_DEVICE_CODE_H_

#include <string_view>

namespace kdyno {

// Whether it starts as PTX, a cubin or a fatbin does.
bool LooksLikeDeviceCode(std::string_view bytes);

// The driver takes no size, and would read past the end of a file that was cut short.
bool IsWholeDeviceCode(std::string_view image);

}  // namespace kdyno

#endif  // KDYNO_CORE_ARTIFACT_DEVICE_CODE_H_
