#ifndef KDYNO_WORKER_SANDBOX_ARENA_H_
#define KDYNO_WORKER_SANDBOX_ARENA_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runner/tensor_spec.h"
#include "worker/sandbox/mapping.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// What a device needs of the memory that it shares, in bytes.
struct Granularity {
  size_t page = 0;  // If it is larger than this machine's.
  size_t alignment = 64;
};

// The memory of a call's tensors, which the agent shares with sandboxes. Each tensor has a red zone
// on both sides. Candidates that are compared use one arena, so none is lucky in its pages.
class Arena {
 public:
  static absl::StatusOr<std::unique_ptr<Arena>> Create(std::span<const TensorSpec> tensors,
                                                       Granularity granularity);

  int fd() const { return memory_.fd(); }
  size_t size() const { return memory_.bytes().size(); }

  // Tensors are counted without the scalars.
  const TensorPlace& PlaceOf(size_t tensor) const { return tensors_[tensor].place; }
  std::span<char> ElementsOf(size_t tensor);
  std::string_view View(size_t tensor) const;

  // The changed byte of its red zones that is nearest to it, as an offset from its first element.
  std::optional<int64_t> FindRedZoneDamage(size_t tensor) const;
  void PaintRedZones();

  void FlushFromCaches(size_t tensor);

 private:
  struct Tensor {
    TensorPlace place;
    char paint;
  };

  Arena(Mapping memory, std::vector<Tensor> tensors);

  Mapping memory_;
  std::vector<Tensor> tensors_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_ARENA_H_
