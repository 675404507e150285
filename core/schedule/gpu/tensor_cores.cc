#include "core/schedule/gpu/tensor_cores.h"

#include <map>
#include <utility>

#include "core/base/status_macros.h"
#include "core/schedule/gpu/blocks.h"
#include "core/schedule/gpu/gpu_program.h"
#include "core/schedule/plan.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::gpu {
namespace {

// A factor is four matrices of 8 lines by 16 bytes, and each gives every lane a word. The low bit
// of their number is the half of `i` for the left factor, and the half of `k` for the right. The
// words of one mma are then neighbouring registers, as the hardware needs them.
constexpr int64_t kWords = 4;
constexpr int64_t kLines = 8;

class Expander {
 public:
  explicit Expander(const Gpu& gpu) : gpu_(gpu) {}

  absl::Status Run(Block& block) {
    for (Statement& statement : block) {
      const auto* allocate = std::get_if<Allocate>(&statement);
      if (allocate && allocate->shared) shared_[allocate->buffer.name] = allocate->buffer;
      if (IsSection(statement)) lane_ = Mod(std::get<For>(statement).var, kWarpSize);
      for (Block* inner : BlocksOf(statement)) KDYNO_RETURN_IF_ERROR(Run(*inner));
      if (const auto* call = std::get_if<IntrinsicCall>(&statement)) {
        absl::StatusOr<Statement> expanded = Expand(*call);
        if (!expanded.ok()) return WithContext(expanded.status(), call->intrinsic);
        statement = *std::move(expanded);
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Statement> Expand(const IntrinsicCall& call) const {
    const Dtype dtype = (*FindTensorIntrinsic(call.intrinsic))->meaning.inputs[0].dtype;
    if (dtype == Dtype::kBf16 && gpu_.capability < 80) {
      return Refusal("it needs sm_80, and the target is sm_", gpu_.capability);
    }
    const Buffer words =
        DenseBuffer(call.operands[2].tensor + ".factors", Dtype::kU32, {2, kWords});
    Block body;
    for (const int64_t side : {0, 1}) {
      KDYNO_ASSIGN_OR_RETURN(GpuInstruction load, Load(call, side));
      for (int64_t word = 0; word < kWords; ++word) {
        load.written.push_back({words.name, {side, word}});
      }
      body.emplace_back(std::move(load));
    }

    const auto multiply = [&](const std::vector<int64_t>& a, const std::vector<int64_t>& b,
                              int64_t first_sum, int64_t sums) {
      GpuInstruction mma = {.opcode = Opcode::kMma, .factors = dtype};
      for (const int64_t word : a) mma.read.push_back({words.name, {0, word}});
      for (const int64_t word : b) mma.read.push_back({words.name, {1, word}});
      for (int64_t sum = first_sum; sum < first_sum + sums; ++sum) {
        const auto [i, j] = PlaceOfSum(lane_, sum);
        mma.written.push_back(
            Substitute(call.operands[2], {{call.axes[0].name, i}, {call.axes[1].name, j}}));
        mma.read.push_back(mma.written.back());
      }
      body.emplace_back(std::move(mma));
    };
    for (const int64_t j : {0, 1}) {
      if (gpu_.capability >= 80) {
        multiply({0, 1, 2, 3}, {2 * j, 2 * j + 1}, 4 * j, 4);
        continue;
      }
      // Turing's instructions take half of `k`, and for integers half of `i` too.
      for (const int64_t k : {0, 2}) {
        if (dtype == Dtype::kF16) {
          multiply({k, k + 1}, {2 * j + k / 2}, 4 * j, 4);
        } else {
          for (const int64_t i : {0, 1}) multiply({k + i}, {2 * j + k / 2}, 4 * j + 2 * i, 2);
        }
      }
    }
    return Allocate{words, std::move(body)};
  }

  absl::StatusOr<GpuInstruction> Load(const IntrinsicCall& call, int64_t side) const {
    const Expr::Read& factor = call.operands[side];
    const Var& own = call.axes[side];
    const Var& k = call.axes[2];
    const auto found = shared_.find(factor.tensor);
    if (found == shared_.end()) {
      return Refusal(factor.tensor, " is not in shared memory; compute a copy of it inside the ",
                     "blocks, and outside the threads");
    }
    const Buffer& buffer = found->second;
    const int64_t line = kGpuVectorBytes / InfoOf(buffer.dtype).size;
    const Index offset = buffer.Offset(factor.subscripts);
    // ldmatrix transposes pairs of bytes.
    const bool transposes = line == kLines && offset.StrideOf(own.name) == 1;
    if (!transposes && offset.StrideOf(k.name) != 1) {
      return Refusal(factor.tensor, " must be dense along ", k.name,
                     line == kLines ? " or " + own.name : "", "; pack can arrange that");
    }
    const Index matrix = FloorDiv(lane_, kLines);
    const Index halves[] = {Mod(matrix, 2), FloorDiv(matrix, 2)};
    const Index row = Mod(lane_, kLines);
    Expr::Read first =
        Substitute(factor, {{own.name, halves[side] * kLines + (transposes ? 0 : row)},
                            {k.name, halves[1 - side] * line + (transposes ? row : 0)}});
    if (Mod(buffer.Offset(first.subscripts), line) != 0) {
      return Refusal("the rows of ", factor.tensor, " must start at multiples of ", kGpuVectorBytes,
                     " bytes; storage_align can arrange that");
    }
    return GpuInstruction{
        transposes ? Opcode::kLdmatrixTrans : Opcode::kLdmatrix, {}, {std::move(first)}};
  }

  const Gpu& gpu_;
  std::map<std::string, Buffer> shared_;
  Index lane_;
};

}  // namespace

absl::Status UseTensorCores(Block& block, const Gpu& gpu) { return Expander(gpu).Run(block); }

}  // namespace kdyno::gpu
