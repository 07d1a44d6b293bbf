// One warpgroup's product of 64 rows, N columns and 32 bytes of K. B is in shared memory, and A
// there or in registers.
#pragma once

#include <cute/arch/mma_sm90.hpp>
#include <utility>

#include "config.cuh"

namespace ks::mm {

// TMA writes a tile in blocks of 64 rows of 128 bytes, swizzled in groups of 8 rows.
constexpr int kBlockBytes = 64 * kSliceBytes;

// A tile in halves has rows of 64 bytes: first all those of one half of the slice, and then the
// others.
KS_DEVICE std::uint64_t layout_descriptor(bool has_halves = false) {
  using cute::SM90::GMMA::LayoutType;
  cute::GmmaDescriptor descriptor;
  descriptor.bitfield.layout_type_ =
      static_cast<std::uint8_t>(has_halves ? LayoutType::B64 : LayoutType::B128);
  descriptor.bitfield.stride_byte_offset_ = (has_halves ? 4 : 8) * kSliceBytes >> 4;
  // Only a transposed tile uses this offset, to step along M or N.
  descriptor.bitfield.leading_byte_offset_ = kBlockBytes >> 4;
  return descriptor.desc_;
}

// Gives the lower half of a tile's descriptor, which counts its address in units of 16 bytes.
KS_DEVICE std::uint32_t describe_tile(std::uint32_t shared_address) {
  return static_cast<std::uint32_t>(layout_descriptor()) | (shared_address & 0x3ffff) >> 4;
}

// Describes each step along K of a tile of `rows` rows. A step is 32 bytes of a row, or 16 rows of
// a transposed tile, and these distances count in units of 16 bytes.
struct Steps {
  std::uint32_t upper, step, half, block;

  KS_DEVICE Steps(bool is_transposed, bool has_halves, int rows) {
    has_halves &= !is_transposed;
    upper = has_halves ? layout_descriptor(true) >> 32 : layout_descriptor() >> 32;
    step = is_transposed ? kSliceBytes : 2;
    half = has_halves ? rows * 4 : 2 * step;
    block = kBlockBytes >> (has_halves ? 5 : 4);
  }

  KS_DEVICE std::uint64_t describe(std::uint32_t tile, int blocks, int steps) const {
    return std::uint64_t{upper} << 32 |
           (tile + blocks * block + steps / 2 * half + steps % 2 * step);
  }
};

// CUTLASS has no atom for single bits, and those for most widths are in a header that would almost
// double the time to compile. So these macros write the instruction for each width.
// clang-format off
#define KS_NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define KS_NAMES_16 KS_NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define KS_NAMES_24 KS_NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define KS_NAMES_32 KS_NAMES_24 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define KS_NAMES_40 KS_NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define KS_NAMES_48 KS_NAMES_40 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define KS_NAMES_56 KS_NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define KS_NAMES_64 KS_NAMES_56 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define KS_NAMES_72 KS_NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define KS_NAMES_80 KS_NAMES_72 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define KS_NAMES_88 KS_NAMES_80 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define KS_NAMES_96 KS_NAMES_88 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define KS_NAMES_104 KS_NAMES_96 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define KS_NAMES_112 KS_NAMES_104 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define KS_NAMES_120 KS_NAMES_112 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define KS_NAMES_128 KS_NAMES_120 ", %120, %121, %122, %123, %124, %125, %126, %127"
#define KS_EIGHT(C, at) C(sums[at]), C(sums[at + 1]), C(sums[at + 2]), C(sums[at + 3]), \
                        C(sums[at + 4]), C(sums[at + 5]), C(sums[at + 6]), C(sums[at + 7])
#define KS_SUMS_8(C) KS_EIGHT(C, 0)
#define KS_SUMS_16(C) KS_SUMS_8(C), KS_EIGHT(C, 8)
#define KS_SUMS_24(C) KS_SUMS_16(C), KS_EIGHT(C, 16)
#define KS_SUMS_32(C) KS_SUMS_24(C), KS_EIGHT(C, 24)
#define KS_SUMS_40(C) KS_SUMS_32(C), KS_EIGHT(C, 32)
#define KS_SUMS_48(C) KS_SUMS_40(C), KS_EIGHT(C, 40)
#define KS_SUMS_56(C) KS_SUMS_48(C), KS_EIGHT(C, 48)
#define KS_SUMS_64(C) KS_SUMS_56(C), KS_EIGHT(C, 56)
#define KS_SUMS_72(C) KS_SUMS_64(C), KS_EIGHT(C, 64)
#define KS_SUMS_80(C) KS_SUMS_72(C), KS_EIGHT(C, 72)
#define KS_SUMS_88(C) KS_SUMS_80(C), KS_EIGHT(C, 80)
#define KS_SUMS_96(C) KS_SUMS_88(C), KS_EIGHT(C, 88)
#define KS_SUMS_104(C) KS_SUMS_96(C), KS_EIGHT(C, 96)
#define KS_SUMS_112(C) KS_SUMS_104(C), KS_EIGHT(C, 104)
#define KS_SUMS_120(C) KS_SUMS_112(C), KS_EIGHT(C, 112)
#define KS_SUMS_128(C) KS_SUMS_120(C), KS_EIGHT(C, 120)
#define KS_INSTRUCTION(Types, Tail, C, N, Count, B, Adds)                                   \
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %" #Adds ", 0;"                        \
               "wgmma.mma_async.sync.aligned.m64n" #N Types " {" KS_NAMES_##Count "}, %"    \
               #Count ", %" #B ", adds" Tail "; }"                                          \
               : KS_SUMS_##Count(C)                                                         \
               : "l"(a), "l"(b), "r"(adds), "n"(int{FlipA}), "n"(int{FlipB}))
// The operands after the sums are here A's four registers, and then B.
#define KS_FROM_REGISTERS(Types, Tail, C, N, Count, Second, Third, Fourth, B)               \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #N Types " {" KS_NAMES_##Count "}, {%"   \
               #Count ", %" #Second ", %" #Third ", %" #Fourth "}, %" #B ", 1" Tail ";"     \
               : KS_SUMS_##Count(C)                                                         \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))
#define KS_WIDTH_FROM_REGISTERS(N, ...)                                                     \
  template <class Left, class Right, class Sum>                                             \
  KS_DEVICE void start_product(Width<N>, const std::uint32_t (&a)[4], std::uint64_t b,      \
                               Sum* sums) {                                                 \
    if constexpr (std::is_same_v<Left, cutlass::half_t>)                                    \
      KS_FROM_REGISTERS("k16.f32.f16.f16", ", 1, 1, 0", "+f", N, __VA_ARGS__);              \
    else if constexpr (std::is_same_v<Left, cutlass::bfloat16_t>)                           \
      KS_FROM_REGISTERS("k16.f32.bf16.bf16", ", 1, 1, 0", "+f", N, __VA_ARGS__);            \
    else if constexpr (std::is_signed_v<Left> && std::is_signed_v<Right>)                   \
      KS_FROM_REGISTERS("k32.s32.s8.s8", "", "+r", N, __VA_ARGS__);                         \
    else if constexpr (std::is_signed_v<Left>)                                              \
      KS_FROM_REGISTERS("k32.s32.s8.u8", "", "+r", N, __VA_ARGS__);                         \
    else if constexpr (std::is_signed_v<Right>)                                             \
      KS_FROM_REGISTERS("k32.s32.u8.s8", "", "+r", N, __VA_ARGS__);                         \
    else                                                                                    \
      KS_FROM_REGISTERS("k32.s32.u8.u8", "", "+r", N, __VA_ARGS__);                         \
  }
// The arguments after `N` are the numbers of the operands that follow the sums.
#define KS_WIDTH(N, Count, B, Adds, FlagA, FlagB)                                           \
  KS_WIDTH_FROM_REGISTERS(N, Count, B, Adds, FlagA, FlagB)                                  \
  template <class Left, class Right, bool FlipA, bool FlipB, class Sum>                     \
  KS_DEVICE void start_product(Width<N>, std::uint64_t a, std::uint64_t b, Sum* sums,       \
                               int adds) {                                                  \
    if constexpr (std::is_same_v<Left, cutlass::half_t>)                                    \
      KS_INSTRUCTION("k16.f32.f16.f16", ", 1, 1, %" #FlagA ", %" #FlagB, "+f", N, Count, B, Adds); \
    else if constexpr (std::is_same_v<Left, cutlass::bfloat16_t>)                           \
      KS_INSTRUCTION("k16.f32.bf16.bf16", ", 1, 1, %" #FlagA ", %" #FlagB, "+f", N, Count, B, Adds); \
    else if constexpr (std::is_same_v<Left, cutlass::tfloat32_t>)                           \
      KS_INSTRUCTION("k8.f32.tf32.tf32", ", 1, 1", "+f", N, Count, B, Adds);                \
    else if constexpr (std::is_same_v<Left, cutlass::float_e4m3_t>)                         \
      KS_INSTRUCTION("k32.f32.e4m3.e4m3", ", 1, 1", "+f", N, Count, B, Adds);               \
    else if constexpr (std::is_same_v<Left, cutlass::uint1b_t>)                             \
      KS_INSTRUCTION("k256.s32.b1.b1.and.popc", "", "+r", N, Count, B, Adds);               \
    else if constexpr (std::is_signed_v<Left> && std::is_signed_v<Right>)                   \
      KS_INSTRUCTION("k32.s32.s8.s8", "", "+r", N, Count, B, Adds);                         \
    else if constexpr (std::is_signed_v<Left>)                                              \
      KS_INSTRUCTION("k32.s32.s8.u8", "", "+r", N, Count, B, Adds);                         \
    else if constexpr (std::is_signed_v<Right>)                                             \
      KS_INSTRUCTION("k32.s32.u8.s8", "", "+r", N, Count, B, Adds);                         \
    else                                                                                    \
      KS_INSTRUCTION("k32.s32.u8.u8", "", "+r", N, Count, B, Adds);                         \
  }

KS_WIDTH(16, 8, 9, 10, 11, 12)
KS_WIDTH(32, 16, 17, 18, 19, 20)
KS_WIDTH(48, 24, 25, 26, 27, 28)
KS_WIDTH(64, 32, 33, 34, 35, 36)
KS_WIDTH(80, 40, 41, 42, 43, 44)
KS_WIDTH(96, 48, 49, 50, 51, 52)
KS_WIDTH(112, 56, 57, 58, 59, 60)
KS_WIDTH(128, 64, 65, 66, 67, 68)
KS_WIDTH(144, 72, 73, 74, 75, 76)
KS_WIDTH(160, 80, 81, 82, 83, 84)
KS_WIDTH(176, 88, 89, 90, 91, 92)
KS_WIDTH(192, 96, 97, 98, 99, 100)
KS_WIDTH(208, 104, 105, 106, 107, 108)
KS_WIDTH(224, 112, 113, 114, 115, 116)
KS_WIDTH(240, 120, 121, 122, 123, 124)
KS_WIDTH(256, 128, 129, 130, 131, 132)
// clang-format on

// CUTLASS's fence takes integer sums as unsigned.
KS_DEVICE float& as_register(float& sum) { return sum; }
KS_DEVICE std::uint32_t& as_register(std::uint32_t& word) { return word; }
KS_DEVICE std::uint32_t& as_register(std::int32_t& sum) {
  return reinterpret_cast<std::uint32_t&>(sum);
}

// Keeps the compiler from moving any use of the sums across an asynchronous product.
template <class Sums>
KS_DEVICE void fence_registers(Sums& sums) {
  KS_UNROLL
  for (auto& sum : sums) cute::warpgroup_fence_operand(as_register(sum));
}

template <class A, class B>
KS_DEVICE void require_signs() {
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4
  // PTX ISA 8.4 added the products of mixed signs.
  static_assert(!std::is_integral_v<A> || std::is_same_v<A, B>,
                "on sm_90, i16 and operands of different signs need nvcc 12.4 or later");
#endif
}

// Starts one product of `N` columns, which replaces the sums unless `adds` is set.
template <class Term, int N, bool TransposedA = false, bool TransposedB = false, class Sum>
KS_DEVICE void wgmma(std::uint64_t a, std::uint64_t b, Sum* sums, bool adds = true) {
  using A = AtomElement<typename Term::ElementA>;
  require_signs<A, typename Term::ElementB>();
  start_product<A, typename Term::ElementB, TransposedA, TransposedB>(Width<N>{}, a, b, sums, adds);
}

// Does the same with A's fragment in registers, which must not change until the product has ended.
template <class Term, int N, class Sum>
KS_DEVICE void wgmma(const std::uint32_t (&a)[4], std::uint64_t b, Sum* sums) {
  require_signs<typename Term::ElementA, typename Term::ElementB>();
  start_product<typename Term::ElementA, typename Term::ElementB>(Width<N>{}, a, b, sums);
}

}  // namespace ks::mm
