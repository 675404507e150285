// OpenBLAS and oneDNN, each way that they offer, on plain row-major tensors. Whatever a library has
// to repack is repacked in every call, as a generated kernel's panels are.
//
// Each function takes a way's name, the sizes that its comment lists, and the op's tensors.
#include <cblas.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <oneapi/dnnl/dnnl.hpp>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace {

using Call = std::function<void()>;
using Layout = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;
using Arguments = std::unordered_map<int, dnnl::memory>;
using Step = std::pair<dnnl::primitive, Arguments>;

constexpr auto kInference = dnnl::prop_kind::forward_inference;

const dnnl::engine& Engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::memory::desc Floats(const dnnl::memory::dims& shape, Layout layout) {
  return {shape, Type::f32, layout};
}

Call* InOrder(std::vector<Step> steps) {
  return new Call([steps = std::move(steps), stream = dnnl::stream(Engine())]() mutable {
    for (const auto& [primitive, arguments] : steps) primitive.execute(stream, arguments);
    stream.wait();
  });
}

// Runs a primitive on the user's tensors, through copies in the layouts that it asks for.
Call* WithReorders(const dnnl::primitive_desc& plan, const dnnl::memory& source,
                   const dnnl::memory& weights, const dnnl::memory& result) {
  const auto held_as = [](const dnnl::memory& plain, const dnnl::memory::desc& wanted) {
    return plain.get_desc() == wanted ? plain : dnnl::memory(wanted, Engine());
  };
  std::vector<Step> steps;
  const auto reorder = [&](const dnnl::memory& from, const dnnl::memory& to) {
    if (from == to) return;
    steps.push_back({dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
  };
  const dnnl::memory x = held_as(source, plan.src_desc());
  const dnnl::memory w = held_as(weights, plan.weights_desc());
  const dnnl::memory y = held_as(result, plan.dst_desc());
  reorder(source, x);
  reorder(weights, w);
  steps.push_back(
      {dnnl::primitive(plan), {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, y}}});
  reorder(y, result);
  return InOrder(std::move(steps));
}

struct Product {
  int batch, m, n, k;
  bool transpose_b;

  int ldb() const { return transpose_b ? k : n; }
};

void OpenBlas(const Product& p, const float* a, const float* b, float* c) {
  if (p.m > 1) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, p.transpose_b ? CblasTrans : CblasNoTrans, p.m, p.n,
                p.k, 1, a, p.k, b, p.ldb(), 0, c, p.n);
  } else if (p.transpose_b) {
    cblas_sgemv(CblasRowMajor, CblasNoTrans, p.n, p.k, 1, b, p.k, a, 1, 0, c, 1);
  } else {
    cblas_sgemv(CblasRowMajor, CblasTrans, p.k, p.n, 1, b, p.n, a, 1, 0, c, 1);
  }
}

void Sgemm(const Product& p, const float* a, const float* b, float* c) {
  dnnl_sgemm('N', p.transpose_b ? 'T' : 'N', p.m, p.n, p.k, 1, a, p.k, b, p.ldb(), 0, c, p.n);
}

void Igemm(const Product& p, const int8_t* a, const int8_t* b, int32_t* c) {
  const int32_t no_offset = 0;
  dnnl_gemm_s8s8s32('N', p.transpose_b ? 'T' : 'N', 'F', p.m, p.n, p.k, 1, a, p.k, 0, b, p.ldb(), 0,
                    0, c, p.n, &no_offset);
}

template <typename In, typename Out>
Call* ForEachInBatch(void (*multiply)(const Product&, const In*, const In*, Out*), const Product& p,
                     void* const* tensors) {
  return new Call([multiply, p, a = static_cast<In*>(tensors[0]), b = static_cast<In*>(tensors[1]),
                   c = static_cast<Out*>(tensors[2])] {
    for (int64_t i = 0; i < p.batch; ++i) {
      multiply(p, a + i * p.m * p.k, b + i * p.k * p.n, c + i * p.m * p.n);
    }
  });
}

struct Window {
  int n, h, w, ci, co, k, stride, pad, groups;

  int oh() const { return (h + 2 * pad - k) / stride + 1; }
  int ow() const { return (w + 2 * pad - k) / stride + 1; }
};

// A row of `patches` for each pixel of the result. What is padding stays as it is.
void CopyPatches(const Window& c, const float* x, float* patches) {
  for (int pixel = 0; pixel < c.n * c.oh() * c.ow(); ++pixel) {
    const int64_t image = pixel / (c.oh() * c.ow());
    const int top = pixel / c.ow() % c.oh() * c.stride - c.pad;
    const int left = pixel % c.ow() * c.stride - c.pad;
    const int first = std::max(left, 0);
    const int count = std::min(left + c.k, c.w) - first;
    for (int h = top; h < top + c.k; ++h, patches += ptrdiff_t{c.k} * c.ci) {
      if (h < 0 || h >= c.h || count <= 0) continue;
      std::memcpy(patches + ptrdiff_t{first - left} * c.ci,
                  x + ((image * c.h + h) * c.w + first) * c.ci, sizeof(float) * count * c.ci);
    }
  }
}

Call* ConvolveByOpenBlas(const Window& c, void* const* tensors) {
  const Product product = {1, c.n * c.oh() * c.ow(), c.co, c.k * c.k * c.ci, false};
  if (c.k == 1 && c.stride == 1 && c.pad == 0) return ForEachInBatch(OpenBlas, product, tensors);
  return new Call([c, product, x = static_cast<float*>(tensors[0]),
                   weight = static_cast<float*>(tensors[1]), y = static_cast<float*>(tensors[2]),
                   patches = std::vector<float>(int64_t{product.m} * product.k)]() mutable {
    CopyPatches(c, x, patches.data());
    OpenBlas(product, patches.data(), weight, y);
  });
}

}  // namespace

extern "C" {

// batch, m, n, k, transpose_b, and whether it is int8.
Call* Matmul(const char* name, const int* sizes, void* const* tensors) {
  const std::string_view way = name;
  const Product p = {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4] != 0};
  const bool bytes = sizes[5] != 0;
  if (way == "OpenBLAS") return ForEachInBatch(OpenBlas, p, tensors);
  if (way == "oneDNN gemm") {
    return bytes ? ForEachInBatch(Igemm, p, tensors) : ForEachInBatch(Sgemm, p, tensors);
  }
  const Type type = bytes ? Type::s8 : Type::f32;
  const dnnl::memory::desc a({p.batch, p.m, p.k}, type, Layout::abc);
  const dnnl::memory::desc b({p.batch, p.k, p.n}, type, p.transpose_b ? Layout::acb : Layout::abc);
  const dnnl::memory::desc c({p.batch, p.m, p.n}, bytes ? Type::s32 : type, Layout::abc);
  const dnnl::memory::desc packed(b.get_dims(), type, Layout::any);
  const dnnl::matmul::primitive_desc plan(Engine(), a, way == "oneDNN packed" ? packed : b, c);
  return WithReorders(plan, {a, Engine(), tensors[0]}, {b, Engine(), tensors[1]},
                      {c, Engine(), tensors[2]});
}

// n, h, w, ci, co, k, stride, pad, groups.
Call* Convolution(const char* name, const int* sizes, void* const* tensors) {
  const std::string_view way = name;
  const Window c = {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4],
                    sizes[5], sizes[6], sizes[7], sizes[8]};
  if (way == "OpenBLAS") return ConvolveByOpenBlas(c, tensors);
  const dnnl::memory::dims x = {c.n, c.ci, c.h, c.w};
  const dnnl::memory::dims y = {c.n, c.co, c.oh(), c.ow()};
  const dnnl::memory::desc weight =
      c.groups == 1 ? Floats({c.co, c.ci, c.k, c.k}, Layout::hwio)
                    : Floats({c.groups, c.co / c.groups, c.ci / c.groups, c.k, c.k}, Layout::hwigo);
  const Layout images = way == "oneDNN blocked" ? Layout::any : Layout::nhwc;
  const dnnl::convolution_forward::primitive_desc plan(
      Engine(), kInference, dnnl::algorithm::convolution_direct, Floats(x, images),
      Floats(weight.get_dims(), Layout::any), Floats(y, images), {c.stride, c.stride},
      {c.pad, c.pad}, {c.pad, c.pad});
  return WithReorders(plan, {Floats(x, Layout::nhwc), Engine(), tensors[0]},
                      {weight, Engine(), tensors[1]},
                      {Floats(y, Layout::nhwc), Engine(), tensors[2]});
}

// m, n.
Call* Softmax(const char*, const int* sizes, void* const* tensors) {
  const dnnl::memory::desc rows = Floats({sizes[0], sizes[1]}, Layout::ab);
  const dnnl::softmax_forward::primitive_desc plan(
      Engine(), kInference, dnnl::algorithm::softmax_accurate, rows, rows, 1);
  const Arguments arguments = {{DNNL_ARG_SRC, {rows, Engine(), tensors[0]}},
                               {DNNL_ARG_DST, {rows, Engine(), tensors[1]}}};
  return InOrder({{dnnl::primitive(plan), arguments}});
}

// m, n.
Call* LayerNorm(const char*, const int* sizes, void* const* tensors) {
  const dnnl::memory::desc rows = Floats({sizes[0], sizes[1]}, Layout::ab);
  const dnnl::memory::desc row = Floats({sizes[1]}, Layout::a);
  const dnnl::layer_normalization_forward::primitive_desc plan(
      Engine(), kInference, rows, rows, 1e-5F,
      dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift);
  const Arguments arguments = {{DNNL_ARG_SRC, {rows, Engine(), tensors[0]}},
                               {DNNL_ARG_SCALE, {row, Engine(), tensors[1]}},
                               {DNNL_ARG_SHIFT, {row, Engine(), tensors[2]}},
                               {DNNL_ARG_DST, {rows, Engine(), tensors[3]}}};
  return InOrder({{dnnl::primitive(plan), arguments}});
}

void Run(Call* call) { (*call)(); }

}  // extern "C"
