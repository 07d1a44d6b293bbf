// One warp's product over a slice in shared memory. It uses CUTLASS's mma.sync atoms.
#pragma once

#include <cute/arch/copy_sm75.hpp>
#include <cute/arch/mma_sm80.hpp>
#include <cute/arch/mma_sm89.hpp>

#include "arithmetic.cuh"
#include "stages.cuh"

namespace ks::mm {

template <class A, class B>
struct AtomFor;

#define KS_ATOM(A, B, Name)  \
  template <>                \
  struct AtomFor<A, B> {     \
    using Atom = cute::Name; \
  }

KS_ATOM(cutlass::half_t, cutlass::half_t, SM80_16x8x16_F32F16F16F32_TN);
KS_ATOM(cutlass::bfloat16_t, cutlass::bfloat16_t, SM80_16x8x16_F32BF16BF16F32_TN);
KS_ATOM(cutlass::tfloat32_t, cutlass::tfloat32_t, SM80_16x8x8_F32TF32TF32F32_TN);
KS_ATOM(cutlass::float_e4m3_t, cutlass::float_e4m3_t, SM89_16x8x32_F32E4M3E4M3F32_TN);
KS_ATOM(std::int8_t, std::int8_t, SM80_16x8x32_S32S8S8S32_TN);
KS_ATOM(std::int8_t, std::uint8_t, SM80_16x8x32_S32S8U8S32_TN);
KS_ATOM(std::uint8_t, std::int8_t, SM80_16x8x32_S32U8S8S32_TN);
KS_ATOM(std::uint8_t, std::uint8_t, SM80_16x8x32_S32U8U8S32_TN);
KS_ATOM(cutlass::int4b_t, cutlass::int4b_t, SM80_16x8x64_S32S4S4S32_TN);
KS_ATOM(cutlass::int4b_t, cutlass::uint4b_t, SM80_16x8x64_S32S4U4S32_TN);
KS_ATOM(cutlass::uint4b_t, cutlass::int4b_t, SM80_16x8x64_S32U4S4S32_TN);
KS_ATOM(cutlass::uint4b_t, cutlass::uint4b_t, SM80_16x8x64_S32U4U4S32_TN);
KS_ATOM(cutlass::uint1b_t, cutlass::uint1b_t, SM80_16x8x256_S32U1U1S32_TN_ANDPOPC);
#undef KS_ATOM

template <class Element>
KS_DEVICE void load_fragment(const char* from, std::uint32_t (&to)[4]) {
  cute::SM75_U32x4_LDSM_N::copy(*reinterpret_cast<const cute::uint128_t*>(from), to[0], to[1],
                                to[2], to[3]);
  if constexpr (std::is_same_v<Element, cutlass::tfloat32_t>) {
    KS_UNROLL
    for (auto& word : to) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(__uint_as_float(word)));
  }
}

// Multiplies 32 bytes of K, with A's fragments in registers. B's bytes are this `step` of a slice.
// Counted in bytes, mma.sync's fragments are laid out alike for every dtype up to 32 bits, so this
// one function serves them all.
template <class Term, int Blocks, int Groups, class Sum>
KS_DEVICE void step_product(const std::uint32_t (&left)[Blocks][4], const char* b, int step,
                            Sum (&sums)[Blocks][4 * Groups]) {
  using A = AtomElement<typename Term::ElementA>;
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4
  // PTX ISA 8.4 added this product. Without it, CUTLASS's atom compiles to a trap.
  static_assert(!std::is_same_v<A, cutlass::float_e4m3_t>,
                "e4m3 products need nvcc 12.4 or later, except as machine code for sm_90");
#endif
  using Atom = typename AtomFor<A, AtomElement<typename Term::ElementB>>::Atom;
  using Register = std::remove_extent_t<typename Atom::CRegisters>;
  const int lane = threadIdx.x % 32;
  std::uint32_t right[Groups / 2][4];
  KS_UNROLL
  for (int pair = 0; pair < Groups / 2; ++pair) {
    load_fragment<A>(
        chunk_at(b, lane % 8 + lane / 16 * 8, 2 * step + lane / 8 % 2) + pair * 16 * kSliceBytes,
        right[pair]);
  }
  KS_UNROLL
  for (int at = 0; at < Blocks * Groups; ++at) {
    const int block = at / Groups, group = at % Groups;
    const std::uint32_t *x = left[block], *y = right[group / 2] + group % 2 * 2;
    auto* d = reinterpret_cast<Register*>(&sums[block][4 * group]);
    if constexpr (kIsPromoted<typename Term::ElementA>) {
      float p[4];
      Atom::fma(p[0], p[1], p[2], p[3], x[0], x[1], x[2], x[3], y[0], y[1], 0, 0, 0, 0);
      KS_UNROLL
      for (int cell = 0; cell < 4; ++cell) d[cell] += p[cell];
    } else {
      Atom::fma(d[0], d[1], d[2], d[3], x[0], x[1], x[2], x[3], y[0], y[1], d[0], d[1], d[2], d[3]);
    }
  }
}

template <class Term, int Blocks, int Groups, class Sum>
KS_DEVICE void tensor_product(const char* a, const char* b, Sum (&sums)[Blocks][4 * Groups]) {
  const int lane = threadIdx.x % 32;
  KS_UNROLL
  for (int step = 0; step < kSliceBytes / 32; ++step) {
    std::uint32_t left[Blocks][4];
    KS_UNROLL
    for (int block = 0; block < Blocks; ++block) {
      load_fragment<typename Term::ElementA>(
          chunk_at(a, lane % 16, 2 * step + lane / 16) + block * 16 * kSliceBytes, left[block]);
    }
    step_product<Term, Blocks, Groups>(left, b, step, sums);
  }
}

// A sum may take its terms in any order that A and B share. In this one, the lanes of a row read
// chunks that lie four apart, which leaves no bank conflict.
template <int Blocks, int Groups>
KS_DEVICE void double_product(const char* a, const char* b, double (&sums)[Blocks][4 * Groups]) {
  const int lane = threadIdx.x % 32;
  KS_UNROLL
  for (int chunk = 0; chunk < 4; chunk += 2) {
    const auto load = [&](const char* rows, int eighth, int next) {
      const char* from = chunk_at(rows, lane / 4, chunk + next + lane % 4 / 2 * 4);
      return reinterpret_cast<const double*>(from + eighth * 8 * kSliceBytes)[lane % 2];
    };
    KS_UNROLL
    for (int at = 0; at < Blocks * Groups; ++at) {
      const int block = at / Groups, group = at % Groups;
      const double x[] = {load(a, 2 * block, 0), load(a, 2 * block + 1, 0), load(a, 2 * block, 1),
                          load(a, 2 * block + 1, 1)};
      const double y[] = {load(b, group, 0), load(b, group, 1)};
      double* d = &sums[block][4 * group];
#if __CUDA_ARCH__ >= 900
      // This is written as PTX because CUTLASS keeps its atom in the header of the wgmma atoms.
      asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
          "{%8, %9}, {%0, %1, %2, %3};"
          : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
          : "d"(x[0]), "d"(x[1]), "d"(x[2]), "d"(x[3]), "d"(y[0]), "d"(y[1]));
#else
      KS_UNROLL
      for (int step = 0; step < 4; ++step) {
        double* const pair = d + step % 2 * 2;
        cute::SM80_8x8x4_F64F64F64F64_TN::fma(pair[0], pair[1], x[step], y[step / 2], pair[0],
                                              pair[1]);
      }
#endif
    }
  }
}

// `a` and `b` point to the warp's first rows in a stage.
template <class Term, int Blocks, int Groups, class Sets>
KS_DEVICE void warp_product(const char* a, const char* b, Sets& sets) {
  using A = typename Term::ElementA;
  if constexpr (std::is_same_v<A, double>) {
    double_product<Blocks, Groups>(a, b, sets[0]);
  } else {
    tensor_product<Term, Blocks, Groups>(a, b, sets[Term::kSet]);
  }
}

}  // namespace ks::mm
