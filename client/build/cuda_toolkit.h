#ifndef KDYNO_CLIENT_BUILD_CUDA_TOOLKIT_H_
#define KDYNO_CLIENT_BUILD_CUDA_TOOLKIT_H_

#include <filesystem>
#include <vector>

namespace kdyno {

// The folders in which CUDA may be installed, best first: kdyno's own toolchain, what the
// environment names, and the usual places.
std::vector<std::filesystem::path> CudaRoots();

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_CUDA_TOOLKIT_H_
