// One warpgroup's product of 64 rows, N columns and 32 bytes of K, out of shared memory.
#pragma once

#include <cute/arch/mma_sm90.hpp>
#include <utility>

#include "config.cuh"

namespace ks::mm {

// TMA writes a tile in blocks of 64 rows of 128 bytes, swizzled in groups of 8 rows.
constexpr int kBlockBytes = 64 * kSliceBytes;

KS_DEVICE std::uint64_t describe_tile(std::uint32_t shared_address) {
  cute::GmmaDescriptor descriptor;
  descriptor.bitfield.layout_type_ = static_cast<std::uint8_t>(cute::SM90::GMMA::LayoutType::B128);
  descriptor.bitfield.stride_byte_offset_ = 8 * kSliceBytes >> 4;
  // Only a transposed tile uses this offset, to step along M or N.
  descriptor.bitfield.leading_byte_offset_ = kBlockBytes >> 4;
  return descriptor.desc_ | (shared_address & 0x3ffff) >> 4;
}

// CUTLASS has no wgmma atom for single bits, so these macros write the instruction for each width.
// clang-format off
#define KS_NAMES_16 "%2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17"
#define KS_NAMES_32 KS_NAMES_16 \
  ", %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33"
#define KS_NAMES_64 KS_NAMES_32 \
  ", %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49" \
  ", %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65"
#define KS_NAMES_96 KS_NAMES_64 \
  ", %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81" \
  ", %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97"
#define KS_NAMES_128 KS_NAMES_96 \
  ", %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113" \
  ", %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129"
// clang-format on
#define KS_SUMS_4(at) "+r"(sums[at]), "+r"(sums[at + 1]), "+r"(sums[at + 2]), "+r"(sums[at + 3])
#define KS_SUMS_16(at) KS_SUMS_4(at), KS_SUMS_4(at + 4), KS_SUMS_4(at + 8), KS_SUMS_4(at + 12)
#define KS_SUMS_32(at) KS_SUMS_16(at), KS_SUMS_16(at + 16)
#define KS_SUMS_64(at) KS_SUMS_32(at), KS_SUMS_32(at + 32)
#define KS_SUMS_96(at) KS_SUMS_64(at), KS_SUMS_32(at + 64)
#define KS_SUMS_128(at) KS_SUMS_64(at), KS_SUMS_64(at + 64)
#define KS_AND_POPCOUNT(N, Count)                                                              \
  KS_DEVICE void and_popcount(std::uint64_t a, std::uint64_t b, std::int32_t (&sums)[Count]) { \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #N                                        \
                 "k256.s32.b1.b1.and.popc {" KS_NAMES_##Count "}, %0, %1, 1;"                  \
                 : "+l"(a), "+l"(b), KS_SUMS_##Count(0));                                      \
  }

KS_AND_POPCOUNT(32, 16)
KS_AND_POPCOUNT(64, 32)
KS_AND_POPCOUNT(128, 64)
KS_AND_POPCOUNT(192, 96)
KS_AND_POPCOUNT(256, 128)

// CUTLASS's atoms take integer sums as unsigned.
KS_DEVICE float& as_register(float& sum) { return sum; }
KS_DEVICE std::uint32_t& as_register(std::int32_t& sum) {
  return reinterpret_cast<std::uint32_t&>(sum);
}

// Starts one product, which replaces the sums unless `adds` is set. A product of single bits always
// adds.
template <class Config, class Term, class Sum, std::size_t... Indices>
KS_DEVICE void wgmma(std::uint64_t a, std::uint64_t b, Sum (&sums)[sizeof...(Indices)],
                     std::index_sequence<Indices...>, bool adds = true) {
  using A = AtomElement<typename Term::ElementA>;
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4
  // PTX ISA 8.4 added the products of mixed signs.
  static_assert(!std::is_integral_v<A> || std::is_same_v<A, typename Term::ElementB>,
                "on sm_90, i16 and operands of different signs need nvcc 12.4 or later");
#endif
  if constexpr (std::is_same_v<A, cutlass::uint1b_t>) {
    and_popcount(a, b, sums);
  } else {
    using cute::SM90::GMMA::Major, cute::SM90::GMMA::ScaleOut;
    using Shape =
        cute::Shape<cute::_64, cute::Int<2 * sizeof...(Indices)>, cute::Int<32 / sizeof(A)>>;
    using Atom =
        decltype(cute::SM90::GMMA::ss_op_selector<A, AtomElement<typename Term::ElementB>, Sum,
                                                  Shape,
                                                  (Config::kTransposedA ? Major::MN : Major::K),
                                                  (Config::kTransposedB ? Major::MN : Major::K)>());
    Atom::fma(a, b, as_register(sums[Indices])..., adds ? ScaleOut::One : ScaleOut::Zero);
  }
}

}  // namespace ks::mm
