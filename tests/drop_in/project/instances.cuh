#pragma once

#include "instances.h"

static __global__ void helper(int) {}

template <int N>
__global__ void own() {}

template <int N>
[[gnu::noinline]] static int launch() {
  own<N><<<1, 1>>>();
  helper<<<1, 1>>>(N);
  return N + project_settings().offset;
}

// 0 has no kernel, 4 and 5 have only the one that all have, and the others end in a jump.
template <int N>
int run() {
  if constexpr (N == 0) {
    return 0;
  } else if constexpr (N == 4 || N == 5) {
    helper<<<1, 1>>>(N);
    return N;
  } else {
    return launch<N>();
  }
}

template <int N>
int Runner<N>::launch() {
  return ::launch<50 + N>();
}

template <int N>
int Runner<N>::launch_twice() {
  return launch() + launch();
}

template <int N>
int special() {
  return -1;
}

#define DECL_RUN(n) template int run<n>()
#define DEFINE_KERNEL(name) \
  extern "C" __global__ void name() {}
