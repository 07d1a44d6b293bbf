// The kernels of size-vs-pytorch.yaml as they are usually written: a switch over the dtype, with
// a lambda in each case. The kernel's body and the arithmetic are Kernsmith's, and scalars get no
// kernels of their own, so the difference is only what lambdas bring: longer names, and a
// distinct type even where the machine code is the same.
#include "binary.h"
#include "kernsmith/common/elements/math.cuh"
#include "kernsmith/elementwise/kernel.cuh"
#include "kernsmith/elementwise/walk.h"

template <class T, bool Bitwise, class Lambda>
struct Wrapped : ks::ew::Functor<T, 2> {
  static constexpr bool kBitwise = Bitwise;
  Lambda lambda;

  template <class V>
  KS_INLINE V operator()(V a, V b) const {
    return lambda(a, b);
  }
};

template <class T, bool Bitwise, class Lambda>
__global__ void __launch_bounds__(ks::ew::kMaxThreads)
    with_lambda(const ks::ew::Params<2> params, Lambda lambda) {
  ks::ew::apply(params, Wrapped<T, Bitwise, Lambda>{{}, lambda});
}

template <class T, bool Bitwise = false, class Lambda>
cudaError_t launch(ks::ew::Layout& layout, Lambda lambda) {
  ks::ew::LongestParams params{};
  const auto [blocks, block] = plan_walk(layout, {ks::ew::Functor<T, 2>::kChunkLength}, params);
  void* arguments[] = {&params, &lambda};
  return cudaLaunchKernel(with_lambda<T, Bitwise, Lambda>, blocks,
                          dim3(block.warp_chunks, block.rows, block.repeats), arguments);
}

#define CASE(code, Type, ...)        \
  case code: {                       \
    using T = Type;                  \
    using V = ks::ew::Arithmetic<T>; \
    return __VA_ARGS__;              \
  }
#define INTEGERS(...)                     \
  CASE(KS_U8, std::uint8_t, __VA_ARGS__)  \
  CASE(KS_I8, std::int8_t, __VA_ARGS__)   \
  CASE(KS_I16, std::int16_t, __VA_ARGS__) \
  CASE(KS_I32, std::int32_t, __VA_ARGS__) \
  CASE(KS_I64, std::int64_t, __VA_ARGS__)
#define INTEGERS_AND_BOOL(...) INTEGERS(__VA_ARGS__) CASE(KS_BOOL, bool, __VA_ARGS__)
#define INTEGERS_AND_FLOATS(...)            \
  INTEGERS(__VA_ARGS__)                     \
  CASE(KS_F16, __half, __VA_ARGS__)         \
  CASE(KS_BF16, __nv_bfloat16, __VA_ARGS__) \
  CASE(KS_F32, float, __VA_ARGS__)          \
  CASE(KS_F64, double, __VA_ARGS__)

// Dtypes without a case give cudaErrorNotSupported.
#define OPERATION(name, DTYPES, ...)                        \
  cudaError_t name(ks_dtype dtype, ks::ew::Layout layout) { \
    switch (dtype) { DTYPES(__VA_ARGS__) }                  \
    return cudaErrorNotSupported;                           \
  }
#define ON_WORDS(name, operator)     \
  OPERATION(name, INTEGERS_AND_BOOL, \
            launch<T, true>(         \
                layout, [] __host__ __device__(unsigned a, unsigned b) { return a operator b; }))
#define ON_VALUES(name, DTYPES) \
  OPERATION(name, DTYPES,       \
            launch<T>(layout, [] __host__ __device__(V a, V b) { return ks::math::name(a, b); }))

ON_WORDS(bitwise_and, &)
ON_WORDS(bitwise_or, |)
ON_WORDS(bitwise_xor, ^)
ON_VALUES(shl, INTEGERS)
ON_VALUES(shr, INTEGERS)
ON_VALUES(floor_div, INTEGERS_AND_FLOATS)
ON_VALUES(trunc_div, INTEGERS_AND_FLOATS)
