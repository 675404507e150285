#include "core/search/mutators/mutator.h"

#include <utility>

#include "core/search/mutators/catching.h"

namespace kdyno {
namespace {

class FunctionMutator final : public Mutator {
 public:
  FunctionMutator(std::string name, MutateFunction apply)
      : name_(std::move(name)), apply_(std::move(apply)) {}

  absl::Status InitializeWithTuneContext(const TuneContext& context) override {
    context_ = context;
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<Trace>> Apply(const Trace& trace, Random& random) override {
    if (!context_) return absl::FailedPreconditionError(name_ + " has not been initialized");
    return search::Catching([&] { return apply_(*context_, trace, random); });
  }

  std::unique_ptr<Mutator> Clone() const override {
    return std::make_unique<FunctionMutator>(*this);
  }

  std::string AsString() const override { return name_; }

 private:
  std::string name_;
  MutateFunction apply_;
  std::optional<TuneContext> context_;
};

}  // namespace

std::unique_ptr<Mutator> MakeMutator(std::string name, MutateFunction apply) {
  return std::make_unique<FunctionMutator>(std::move(name), std::move(apply));
}

}  // namespace kdyno
