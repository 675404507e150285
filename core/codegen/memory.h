// Loads and stores of the buffers that are in scope.
#ifndef KDYNO_CORE_CODEGEN_MEMORY_H_
#define KDYNO_CORE_CODEGEN_MEMORY_H_

#include <string_view>
#include <vector>

#include "core/codegen/backend.h"
#include "core/codegen/indices.h"
#include "core/codegen/ir.h"
#include "core/schedule/program.h"

namespace kdyno::codegen {

// A store writes just the elements of the lanes that take effect. A load may read other elements
// too, but never leaves its buffer's last aligned block.
class Memory {
 public:
  struct Place {
    const Buffer* buffer;
    Value* start;
    bool constant = false;  // Nothing writes it while the function runs.
  };

  Memory(Builder& ir, const Backend& backend, Indices& indices)
      : ir_(ir), backend_(backend), indices_(indices) {}

  const std::vector<Place>& places() const { return places_; }
  const Place& Find(std::string_view name) const;
  void Enter(const Place& place) { places_.push_back(place); }
  void Leave() { places_.pop_back(); }

  Value* Load(const Expr::Read& element, const Lanes& lanes);
  void Store(const Expr::Read& element, Value* value, const Lanes& lanes);
  void Prefetch(const Expr::Read& element, bool distant);

  Value* Address(const Expr::Read& element);

  // A vector of neighbours, as they are stored. `mask` may be null.
  Value* LoadRun(const Place& place, const Index& first, int count, Value* mask = nullptr);
  void StoreRun(const Place& place, const Index& first, Value* vector, Value* mask = nullptr);

 private:
  Value* LoadLanes(const Place& place, const Index& offset, const Lanes& lanes);
  // Null unless the lanes take turns among runs, and the machine has its own way to do that.
  Value* LoadInterleaved(const Place& place, const Index& offset, const Lanes& lanes);
  // Null unless the lanes lie in a few clusters, a fixed distance apart.
  Value* LoadClusters(const Place& place, const Index& offset, const Lanes& lanes);
  // `wanted` is a bool, or null.
  Value* LoadOne(const Place& place, const Index& offset, Value* wanted);

  llvm::Align AlignmentOf(const Place& place, const Index& first, llvm::Type* type) const;
  Value* LoadWhole(const Place& place, const Index& first, llvm::Type* type);
  void StoreWhole(const Place& place, const Index& first, Value* value);
  Value* Address(const Place& place, const Index& offset);

  Builder& ir_;
  const Backend& backend_;
  Indices& indices_;
  std::vector<Place> places_;
};

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_MEMORY_H_
