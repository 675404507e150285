// The same matmul with HVX's intrinsics. vrmpy adds 32 dot products of four bytes to 32 sums, so
// each word of its operand must hold one column of four rows of b.
#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>
#include <stdint.h>

enum { M = 64, N = 256, K = 256, kSums = 32, kVectors = N / kSums };

typedef int32_t __attribute__((may_alias)) FourBytes;

static HVX_Vector packed[K / 4][kVectors];

static void Pack(const int8_t* b) {
  for (int k = 0; k < K; k += 4) {
    for (int j = 0; j < N; j += sizeof(HVX_Vector)) {
      HVX_Vector rows[4];
      for (int row = 0; row < 4; row++) rows[row] = *(const HVX_Vector*)&b[(k + row) * N + j];
      const HVX_VectorPair upper = Q6_W_vshuff_VVR(rows[1], rows[0], -1);
      const HVX_VectorPair lower = Q6_W_vshuff_VVR(rows[3], rows[2], -1);
      HVX_VectorPair* words = (HVX_VectorPair*)&packed[k / 4][j / kSums];
      words[0] = Q6_W_vshuff_VVR(Q6_V_lo_W(lower), Q6_V_lo_W(upper), -2);
      words[1] = Q6_W_vshuff_VVR(Q6_V_hi_W(lower), Q6_V_hi_W(upper), -2);
    }
  }
}

void kernel(const int8_t* a, const int8_t* b, int32_t* c) {
  Pack(b);
  for (int i = 0; i < M; i++) {
    HVX_Vector sums[kVectors] = {0};
    for (int k = 0; k < K / 4; k++) {
      const HVX_Vector four = Q6_V_vsplat_R(((const FourBytes*)&a[i * K])[k]);
      for (int v = 0; v < kVectors; v++) {
        sums[v] = Q6_Vw_vrmpyacc_VwVbVb(sums[v], packed[k][v], four);
      }
    }
    for (int v = 0; v < kVectors; v++) ((HVX_Vector*)&c[i * N])[v] = sums[v];
  }
}
