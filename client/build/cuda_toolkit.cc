#include "client/build/cuda_toolkit.h"

#include <cstdlib>
#include <functional>
#include <set>
#include <system_error>

#include "core/base/process.h"

namespace kdyno {

namespace fs = std::filesystem;

std::vector<fs::path> CudaRoots() {
  std::vector<fs::path> roots;
  for (const char* name : {"KDYNO_TOOLCHAIN", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const char* root = std::getenv(name); root != nullptr && *root != 0) {
      roots.emplace_back(root);
    }
  }
  if (const auto nvcc = FindProgram("nvcc")) roots.push_back(nvcc->parent_path().parent_path());
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda"});

  std::set<fs::path, std::greater<>> versions;
  std::error_code error;
  for (fs::directory_iterator entry("/usr/local", error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with("cuda-")) versions.insert(entry->path());
  }
  roots.insert(roots.end(), versions.begin(), versions.end());
  return roots;
}

}  // namespace kdyno
