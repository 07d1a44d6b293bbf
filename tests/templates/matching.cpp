// Which C++ parameters take which of a spec's arguments. It only has to compile.
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include <cstdint>

#include "../../templates/kernels/arguments.h"

template <typename Parameter, typename Given>
constexpr bool takes = ks::Takes<Parameter, Given>::value;

enum class Mode : int {};
struct Block {
  int bits;
};

static_assert(takes<long long, std::int64_t> && takes<const float&, float> && takes<Mode, int>);
static_assert(!takes<float, double> && !takes<double, float> && !takes<int, unsigned>);
static_assert(!takes<long, int> && !takes<bool, std::uint8_t> && !takes<int&, int>);
static_assert(!takes<__half, std::uint16_t> && !takes<const float*, float>);

static_assert(takes<const float*, float*> && takes<const void*, const float*>);
static_assert(takes<cutlass::half_t*, __half*>);
static_assert(takes<float4*, float*> && takes<const __half2*, const __half*>);
static_assert(takes<Block*, std::uint8_t*> && !takes<Block*, int*> && !takes<int4*, float*>);
static_assert(!takes<float*, const float*> && !takes<void*, const float*>);
static_assert(!takes<float*, double*> && !takes<float*, std::uint8_t*> && !takes<long, float*>);

static_assert(takes<Block, ks::Struct<Block>> && !takes<Block*, ks::Struct<Block>>);
static_assert(takes<Block&, ks::HostStruct<Block>> && takes<const Block*, ks::HostStruct<Block>>);
static_assert(!takes<int, ks::HostStruct<Block>> && !takes<std::size_t, ks::WorkspaceBytes>);

static_assert(ks::Match<void(int, cudaStream_t) noexcept, int, ks::Stream>::all());
static_assert(!ks::Match<void(int), int, ks::Stream>::all());
static_assert(ks::Match<void(const float* __restrict__), const float*>::all());

struct Opaque;
struct alignas(64) Line {
  char bytes[64];
};
constexpr auto kNeeds = ks::kAlignments<void(const float4* __restrict__, void*, const Opaque*,
                                             Line* const&, __half2*, const float3*) noexcept>;
static_assert(kNeeds[0] == 16 && kNeeds[1] == 1 && kNeeds[2] == 1 && kNeeds[3] == 64);
static_assert(kNeeds[4] == 4 && kNeeds[5] == 4);
