// NumPy's .npy files, versions 1 to 3.
#ifndef KDYNO_CLIENT_CLI_INPUTS_NPY_H_
#define KDYNO_CLIENT_CLI_INPUTS_NPY_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/dtype.h"

namespace kdyno {

struct NpyArray {
  Dtype dtype;
  std::vector<int64_t> shape;
  std::string elements;  // Row-major and little-endian, however the file had them.
};

absl::StatusOr<NpyArray> ParseNpy(std::string_view file);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_NPY_H_
