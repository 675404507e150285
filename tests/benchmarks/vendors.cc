// OpenBLAS and oneDNN, each way that they offer, on plain row-major tensors. Whatever a library has
// to repack is repacked in every call, as a generated kernel's panels are.
#include <cblas.h>

#include <cstring>
#include <functional>
#include <oneapi/dnnl/dnnl.hpp>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace {

using Call = std::function<void()>;
using Layout = dnnl::memory::format_tag;
using Step = std::pair<dnnl::primitive, std::unordered_map<int, dnnl::memory>>;

const dnnl::engine& Engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::memory::desc Floats(const dnnl::memory::dims& shape, Layout layout) {
  return {shape, dnnl::memory::data_type::f32, layout};
}

// Runs a primitive on the user's tensors, through copies in the layouts that it asks for.
Call WithReorders(const dnnl::primitive_desc& plan, const dnnl::memory& source,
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
  return [steps, stream = dnnl::stream(Engine())]() mutable {
    for (const auto& [primitive, arguments] : steps) primitive.execute(stream, arguments);
    stream.wait();
  };
}

void Sgemm(int m, int n, int k, const float* a, const float* b, float* c) {
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
}

}  // namespace

extern "C" {

// c[m, n] = a[m, k] b[k, n].
Call* Matmul(const char* name, int m, int n, int k, float* a, float* b, float* c) {
  const std::string_view way = name;
  if (way == "OpenBLAS") return new Call([=] { Sgemm(m, n, k, a, b, c); });
  if (way == "oneDNN sgemm") {
    return new Call([=] { dnnl_sgemm('N', 'N', m, n, k, 1, a, k, b, n, 0, c, n); });
  }
  const dnnl::memory left(Floats({m, k}, Layout::ab), Engine(), a);
  const dnnl::memory right(Floats({k, n}, Layout::ab), Engine(), b);
  const dnnl::memory result(Floats({m, n}, Layout::ab), Engine(), c);
  const dnnl::matmul::primitive_desc plan(
      Engine(), left.get_desc(), Floats({k, n}, way == "oneDNN packed" ? Layout::any : Layout::ab),
      result.get_desc());
  return new Call(WithReorders(plan, left, right, result));
}

// y[side, side, co] from x[side, side, ci] and weight[3, 3, ci, co], with a padding of 1.
Call* Convolution(const char* name, int side, int ci, int co, float* x, float* weight, float* y) {
  const std::string_view way = name;
  if (way == "OpenBLAS") {
    return new Call([=, patches = std::vector<float>(side * side * 9 * ci)]() mutable {
      for (int tap = 0; tap < side * side * 9; ++tap) {
        const int h = tap / 9 / side + tap % 9 / 3 - 1;
        const int w = tap / 9 % side + tap % 3 - 1;
        if (h < 0 || h >= side || w < 0 || w >= side) continue;
        std::memcpy(&patches[tap * ci], x + (h * side + w) * ci, ci * sizeof(float));
      }
      Sgemm(side * side, co, 9 * ci, patches.data(), weight, y);
    });
  }
  const Layout images = way == "oneDNN blocked" ? Layout::any : Layout::nhwc;
  const dnnl::convolution_forward::primitive_desc plan(
      Engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      Floats({1, ci, side, side}, images), Floats({co, ci, 3, 3}, Layout::any),
      Floats({1, co, side, side}, images), {1, 1}, {1, 1}, {1, 1});
  return new Call(WithReorders(plan, {Floats({1, ci, side, side}, Layout::nhwc), Engine(), x},
                               {Floats({co, ci, 3, 3}, Layout::hwio), Engine(), weight},
                               {Floats({1, co, side, side}, Layout::nhwc), Engine(), y}));
}

void Run(Call* call) { (*call)(); }

}  // extern "C"
