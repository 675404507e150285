// The loops of a fast matrix product, for any sum of products:
//
//   for each tile of results, in a block:
//     for each step of terms, fetched ahead:
//       all threads copy a tile of either factor into shared memory
//       each thread, or each warp, adds to its share of the sums
//     each thread finishes the sums that it holds
//
// The sums stay in registers because the last two give their threads the same elements.
#include <algorithm>
#include <bit>
#include <utility>

#include "core/schedule/tensor_intrinsic.h"
#include "core/search/rules/gpu/common.h"
#include "core/search/rules/gpu/rules.h"

namespace kdyno::gpu {
namespace {

constexpr int64_t kMmaSide = 16;

// One factor, with the rows or the columns that are its own.
struct Side {
  Side(const Plan& plan, const Expr& factor, std::vector<Var> own, const std::vector<Var>& terms)
      : dtype(factor.dtype()), axes(std::move(own)), extent(Iterations(axes)) {
    const std::optional<Access> access = MainAccess(plan, {.value = factor});
    dense_terms = !access || access->StrideOf(axes.back()) != 1;
    const Var& dense = dense_terms ? terms.back() : axes.back();
    if (access && access->StrideOf(dense) == 1) vector = VectorWidth(dtype, dense.extent);
  }

  Dtype dtype;
  std::vector<Var> axes;
  int64_t extent;
  bool dense_terms;  // In memory. Otherwise its own axes are.
  int64_t vector = 1;

  Sampled tile = {};
  Sampled workers = {};  // The threads, or the warps, along the tile.
  int64_t run = 1;       // A thread's neighbouring sums.
};

const TensorIntrinsic* IntrinsicFor(const MatmulForm& form, Dtype sums, const Gpu& gpu) {
  for (const TensorIntrinsic& intrinsic : TensorIntrinsics()) {
    const Dtype factors = intrinsic.meaning.inputs[0].dtype;
    if (intrinsic.by_warp && form.left.dtype() == factors && form.right.dtype() == factors &&
        intrinsic.meaning.stages[0].value.dtype() == sums &&
        (factors != Dtype::kBf16 || gpu.capability >= 80)) {
      return &intrinsic;
    }
  }
  return nullptr;
}

class Tiler {
 public:
  Tiler(Draft& draft, Stage sum, MatmulForm form)
      : draft_(draft),
        s_(draft.schedule),
        sum_(std::move(sum)),
        form_(std::move(form)),
        rows_(s_.plan(), form_.left, form_.rows, form_.terms),
        columns_(s_.plan(), form_.right, form_.columns, form_.terms),
        mma_(IntrinsicFor(form_, sum_.value.dtype(), GpuOf(draft))) {
    if (mma_ && !draft.Choose({{true, 15}, {false, 1}})) mma_ = nullptr;
  }

  // `host` is the sum, or the stage that finishes it.
  void Run(const Stage& host) {
    ChooseSizes();
    const auto [left, right, product] = s_.AsMatmul(sum_.name, rows_.tile, columns_.tile, step_);
    if (host.name != sum_.name) s_.Inline(sum_.name);
    s_.ComputeAt(product, ArrangeHost(host));
    const Loop steps = ArrangeProduct(product);
    Fetch(left, left + ".i", rows_, steps);
    Fetch(right, right + ".j", columns_, steps);
    s_.Pragma(steps, std::string(kPipelineStages), SampleStages());
    // A second block works while the first waits at its barrier, if both get enough registers.
    s_.Pragma(steps, std::string(kResidentBlocks), draft_.Sample({{1, 3}, {2, 1}}));
  }

 private:
  int64_t Depth() const { return mma_->meaning.stages[0].reduction_axes[0].extent; }

  // The largest tile that still gives each multiprocessor a block.
  void ChooseSizes() {
    const bool wide = InfoOf(sum_.value.dtype()).size > 4;
    int64_t side = wide ? 64 : 128;
    while (side > 32 && Iterations(form_.batch) * DivideUp(rows_.extent, side) *
                                DivideUp(columns_.extent, side) <
                            GpuOf(draft_).multiprocessors * 3 / 4) {
      side /= 2;
    }
    for (Side* one : {&rows_, &columns_}) {
      const int64_t least = mma_ ? kMmaSide : 4;
      const int64_t most = std::clamp<int64_t>(std::bit_ceil<uint64_t>(one->extent), least, 256);
      one->tile = SamplePowerOfTwo(draft_, side, least, most);
      const int64_t tile = draft_.ValueOf(one->tile);
      if (mma_) {
        one->workers =
            SamplePowerOfTwo(draft_, tile > kMmaSide ? std::max<int64_t>(2, tile / 64) : 1,
                             tile / 64, std::min<int64_t>(4, tile / kMmaSide));
        continue;
      }
      // A thread reads shared memory in vectors, along whichever axis is dense.
      if (!one->dense_terms && tile >= 32)
        one->run = std::min<int64_t>(4, VectorWidth(one->dtype, tile));
      one->workers = SamplePowerOfTwo(draft_, tile >= 64 ? std::max<int64_t>(16, tile / 8) : 8,
                                      tile / 16, std::min<int64_t>(32, tile / one->run));
    }
    const int64_t terms = std::bit_ceil<uint64_t>(Iterations(form_.terms));
    const int64_t least = mma_ ? Depth() : 4;
    step_ = SamplePowerOfTwo(draft_, mma_ ? 2 * Depth() : 16, least,
                             std::clamp<int64_t>(terms, least, mma_ ? 4 * Depth() : 32));
  }

  Sampled SampleStages() {
    const Gpu& gpu = GpuOf(draft_);
    const int64_t size = InfoOf(rows_.dtype).size;
    const int64_t bytes = (draft_.ValueOf(rows_.tile) + draft_.ValueOf(columns_.tile)) *
                          (draft_.ValueOf(step_) * size + kGpuVectorBytes);
    const bool deep = gpu.HasAsyncCopies() && 3 * bytes <= gpu.shared_bytes;
    return draft_.Sample({{2, 4}, {3, deep ? 6 : 1}, {4, deep ? 3 : 1}, {1, 1}});
  }

  // Returns the innermost loop over blocks.
  Loop ArrangeHost(const Stage& host) {
    const auto fuse = [&](const std::vector<Var>& axes) {
      std::vector<Var> own;
      for (const Var& axis : axes) {
        own.push_back(
            host.axes[std::ranges::find(sum_.axes, axis.name, &Var::name) - sum_.axes.begin()]);
      }
      return FuseAxes(s_, host, own);
    };
    if (!form_.batch.empty()) s_.Bind(fuse(form_.batch), "blockIdx.z");
    const auto [block_i, i] = s_.SplitExact(fuse(rows_.axes), rows_.tile);
    const auto [block_j, j] = s_.SplitExact(fuse(columns_.axes), columns_.tile);
    if (mma_) {
      // As PlaceOfSum has it.
      const auto [tile_i, warp_i, half_i, group] = s_.SplitExact(i, rows_.workers, 2, 8);
      const auto [tile_j, warp_j, half_j, member, pair] =
          s_.SplitExact(j, columns_.workers, 2, 4, 2);
      Arrange(s_, {block_i, block_j, warp_i, warp_j, group, member, tile_i, half_i, tile_j, half_j,
                   pair});
      BindThreads({warp_i, warp_j, s_.Fuse({group, member})});
      for (const Loop& loop : {tile_i, half_i, tile_j, half_j}) s_.Unroll(loop);
      s_.Vectorize(pair);
    } else {
      ShareAmongThreads({block_i, block_j}, i, j, {});
    }
    s_.Bind(block_i, "blockIdx.y");
    s_.Bind(block_j, "blockIdx.x");
    return block_j;
  }

  // Returns the loop over steps of terms.
  Loop ArrangeProduct(const std::string& product) {
    const auto [steps, k] = s_.SplitExact(product + ".k", step_);
    if (!mma_) {
      const auto [repeated, unrolled] = s_.Split(k, SamplePowerOfTwo(draft_, 16, 4, 16));
      ShareAmongThreads({steps}, product + ".i", product + ".j", {repeated, unrolled});
      s_.Unroll(unrolled);
      return steps;
    }
    const auto [tile_i, warp_i, i] = s_.SplitExact(product + ".i", rows_.workers, kMmaSide);
    const auto [tile_j, warp_j, j] = s_.SplitExact(product + ".j", columns_.workers, kMmaSide);
    const auto [tile_k, terms] = s_.SplitExact(k, Depth());
    Arrange(s_, {steps, warp_i, warp_j, tile_k, tile_i, tile_j, i, j, terms});
    s_.Bind(warp_i, "threadIdx.z");
    s_.Bind(warp_j, "threadIdx.y");
    for (const Loop& loop : {tile_k, tile_i, tile_j}) s_.Unroll(loop);
    s_.Tensorize(i, mma_->name);
    return steps;
  }

  // Neighbouring threads take neighbouring runs, so that they use different banks.
  void ShareAmongThreads(const std::vector<Loop>& outer, const Loop& i, const Loop& j,
                         const std::vector<Loop>& terms) {
    const auto [runs_i, thread_i, run_i] = s_.SplitExact(i, rows_.workers, rows_.run);
    const auto [runs_j, thread_j, run_j] = s_.SplitExact(j, columns_.workers, columns_.run);
    const std::vector<Loop> threads = {thread_i, thread_j};
    Arrange(s_, Join(outer, threads, terms, std::vector{runs_i, run_i, runs_j, run_j}));
    BindThreads(threads);
    for (const Loop& loop : {runs_i, run_i, runs_j}) s_.Unroll(loop);
    s_.Vectorize(run_j);
  }

  void BindThreads(const std::vector<Loop>& loops) {
    for (size_t i = 0; i < loops.size(); ++i) {
      s_.Bind(loops[i], std::string("threadIdx.") + "xyz"[loops.size() - 1 - i]);
    }
  }

  // The tile keeps the factor's dense axis, so that it is copied in vectors.
  void Fetch(const std::string& stage, const Loop& own, const Side& side, const Loop& location) {
    s_.ComputeAt(stage, location);
    const Loop k = stage + ".k";
    // ldmatrix cannot transpose bytes, so each thread turns a square of them instead.
    const bool turns = mma_ && side.dtype == Dtype::kI8 && !side.dense_terms;
    const auto& [rows, dense] = side.dense_terms || turns ? std::pair(own, k) : std::pair(k, own);
    if (rows != own) {
      Arrange(s_, {rows, dense});
      s_.Pack(s_.LoopsOf(stage));
    }
    // Rows that are an odd number of vectors apart start in different banks.
    const int64_t line = kGpuVectorBytes / InfoOf(side.dtype).size;
    s_.StorageAlign(rows, 2 * line, line);

    std::vector<Loop> shared;
    std::vector<Loop> inner;
    if (turns) {
      const auto [groups, squares, row] = s_.Split(own, 4, 4);
      const auto [words, term] = s_.Split(k, 4);
      shared = {groups, words, squares};
      inner = {term, row};
    } else {
      const auto [vectors, lane] = s_.Split(dense, side.vector);
      shared = {rows, vectors};
      inner = {lane};
    }
    Arrange(s_, Join(shared, inner));
    const Loop all = s_.Fuse(shared);
    if (mma_) {
      const auto [rounds, z, y, x] = s_.SplitExact(all, rows_.workers, columns_.workers, kWarpSize);
      BindThreads({z, y, x});
      s_.Bind(rounds, "vthread");
    } else {
      const auto [rounds, y, x] = s_.SplitExact(all, rows_.workers, columns_.workers);
      BindThreads({y, x});
      s_.Bind(rounds, "vthread");
    }
    if (turns) s_.Unroll(inner.front());
    s_.Vectorize(inner.back());
  }

  Draft& draft_;
  Schedule& s_;
  const Stage sum_;
  const MatmulForm form_;
  Side rows_;
  Side columns_;
  const TensorIntrinsic* mma_;  // Null without tensor cores.
  Sampled step_ = {};           // The terms that are fetched at once.
};

}  // namespace

bool TileMatmul(Draft& draft, const std::string& name) {
  const Stage host = draft.StageNamed(name);
  const std::optional<Stage> sum = host.reducer ? host : draft.ReductionBefore(host);
  const std::optional<MatmulForm> form = sum ? TileableForm(*sum) : std::nullopt;
  if (!form) return false;
  Tiler(draft, *sum, *form).Run(host);
  return true;
}

}  // namespace kdyno::gpu
