// NVIDIA's GPUs. A thread's code is scalar, and its tensor intrinsics are lowered already.
#include "core/codegen/backend.h"

namespace kdyno::codegen {
namespace {

class Nvptx final : public Backend {
 public:
  using Backend::Backend;

  bool ConvertsF16() const override { return true; }
  bool MasksLoads(size_t) const override { return false; }
  bool MasksStores(size_t) const override { return false; }
  bool MergesAccesses() const override { return true; }

  absl::StatusOr<int> DotLanes(std::string_view) const override {
    return absl::InvalidArgumentError("it is not for a GPU");
  }

  Value* Dot(Builder&, std::string_view, Value*, Value*, Value*) const override {
    llvm_unreachable("DotLanes refuses them all");
  }
};

}  // namespace

std::unique_ptr<Backend> MakeNvptxBackend(Machine machine) {
  return std::make_unique<Nvptx>(std::move(machine));
}

}  // namespace kdyno::codegen
