#include "core/op/reference/matrix_product.h"

#include <algorithm>
#include <cstring>

namespace kdyno::reference {
namespace {

// A tile of 6 rows by 2 vectors fits in 16 registers, and a band of `a` in the second cache.
constexpr int kTileRows = 6;
constexpr int64_t kBandRows = 32 * kTileRows;

// Inlined, so that it is compiled for its caller's instructions.
template <int kVectorBytes, typename T>
[[gnu::always_inline]] inline void AccumulateInTiles(const MatrixProduct<T>& product) {
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;
  constexpr int64_t kTileColumns = 2 * sizeof(Vector) / sizeof(T);
  const auto [m, n, k, a, b, c] = product;
  Vector panel[MatrixProduct<T>::kDeepest][2] = {};
  for (int64_t band = 0; band < m; band += kBandRows) {
    for (int64_t j = 0; j < n; j += kTileColumns) {
      const int64_t columns = std::min(kTileColumns, n - j);
      for (int64_t p = 0; p < k; ++p) std::memcpy(panel[p], &b[p * n + j], columns * sizeof(T));

      for (int64_t i = band; i < std::min(band + kBandRows, m); i += kTileRows) {
        Vector sums[kTileRows][2] = {};
        for (int64_t p = 0; p < k; ++p) {
#pragma GCC unroll 6
          for (int r = 0; r < kTileRows; ++r) {
            const T factor = a[std::min(i + r, m - 1) * k + p];
            sums[r][0] += factor * panel[p][0];
            sums[r][1] += factor * panel[p][1];
          }
        }
        T tile[kTileRows][kTileColumns];
        std::memcpy(tile, sums, sizeof tile);
        for (int64_t r = 0; r < kTileRows && i + r < m; ++r) {
          for (int64_t q = 0; q < columns; ++q) c[(i + r) * n + j + q] += tile[r][q];
        }
      }
    }
  }
}

#ifdef __x86_64__
template <typename T>
[[gnu::target("avx512f,avx512dq")]] void AccumulateWithAvx512(const MatrixProduct<T>& product) {
  AccumulateInTiles<64>(product);
}

template <typename T>
[[gnu::target("avx2,fma")]] void AccumulateWithAvx2(const MatrixProduct<T>& product) {
  AccumulateInTiles<32>(product);
}
#endif

template <typename T>
void AccumulateWithWidestVectors(const MatrixProduct<T>& product) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq")) return AccumulateWithAvx512(product);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return AccumulateWithAvx2(product);
  }
#endif
  AccumulateInTiles<16>(product);
}

}  // namespace

void Accumulate(const MatrixProduct<double>& product) { AccumulateWithWidestVectors(product); }

void Accumulate(const MatrixProduct<int64_t>& product) {
  const auto [m, n, k, a, b, c] = product;
  AccumulateWithWidestVectors<uint64_t>({m, n, k, reinterpret_cast<const uint64_t*>(a),
                                         reinterpret_cast<const uint64_t*>(b),
                                         reinterpret_cast<uint64_t*>(c)});
}

}  // namespace kdyno::reference
