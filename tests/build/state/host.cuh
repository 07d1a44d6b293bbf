// Every kind of host variable that plain C++ shares among files.
#pragma once
#include <cuda_runtime.h>

#include <string>

inline int& level() {
  static int value = 0;
  return value;
}

inline int constructions = 0;

inline std::string& guarded() {
  static std::string text = (++constructions, "made");
  return text;
}

template <typename T>
struct Holder {
  static thread_local T value;
};
template <typename T>
thread_local T Holder<T>::value = 0;

#ifdef __CUDACC__
template <int Unused>
__global__ void kernel() {}
#endif

// Its flag is about one copy of the kernel, and the program has another copy.
inline bool set_up() {
  static bool is_done = false;
  const bool was_done = is_done;
#ifdef __CUDACC__
  if (!is_done) cudaFuncSetAttribute(kernel<0>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1);
#endif
  is_done = true;
  return was_done;
}

// Adds N to each variable, and returns the level.
template <int N>
int add() {
  guarded() += std::to_string(N);
  Holder<int>::value += N;
  return level() += N;
}

// 10 times the level, and 1 more if the kernel was already set up.
template <int N>
int launch() {
  return 10 * level() + set_up();
}

template <int N>
struct Width {
  static constexpr int kValue = -1;
};

template <int N>
int special() {
  return -1;
}

template <int N>
int calls_special() {
  return special<N>();
}
