// Two layers on random data, as each contender sees them.
#pragma once

#include <cstring>
#include <string>

#include "../gemm/replay.cuh"

// One line of chain_shapes.py.
struct Layers {
  std::string kind;
  int m, k, middle, n;

  bool read() {
    char word[8];
    if (std::scanf("%7s %d %d %d %d", word, &m, &k, &middle, &n) != 5) return false;
    kind = word;
    return true;
  }

  int dtype() const { return kind == "i8" ? KS_I8 : kind == "i16" ? KS_I16 : KS_BF16; }
  int size() const { return dtype() >> 11; }
  // The first product of this kind is a 3×3 convolution, on images of `kSide` squared.
  bool convolves() const { return kind == "conv"; }
  static constexpr int kSide = 28;
  int taps() const { return convolves() ? 9 : 1; }
  bool is_gated() const { return kind == "gated"; }
  int activation() const {
    return is_gated()       ? GEMMS_ACTIVATION_SILU
           : kind == "gelu" ? GEMMS_ACTIVATION_GELU
                            : GEMMS_ACTIVATION_RELU;
  }

  // Its B has room for all the weights, one after another.
  Problem pool() const {
    return {dtype(), dtype(), m, 2 * middle * taps() + (n * middle + 512) / k + 1, k};
  }

  int count_calls() const {
    return ::count_calls({dtype(), dtype(), m, middle, k * taps() + n}, 4e-4, 32);
  }
};

// The tensors of one call. The weights lie along K, as those of PyTorch's linear layers do.
class Tensors {
 public:
  ks_tensor out, a, b1, b2, b3, middle, alphas[2], biases[2];

  Tensors(const Layers& it, const Matrices& at) : has_biases_(it.kind == "bias") {
    static void* const between = [] {
      void* memory;
      REQUIRE_OK(cudaMalloc(&memory, Bench::kWorkspaceBytes));
      return memory;
    }();
    char* weights = static_cast<char*>(at.b);
    const auto next_weights = [&](int k, int n, int side) {
      const std::size_t bytes = (std::size_t(k) * n * side * side * it.size() + 127) / 128 * 128;
      char* const data = std::exchange(weights, weights + bytes);
      return it.convolves() ? dense(it, data, {n, side, side, k}) : by_columns(it, data, k, n);
    };
    const auto rows = [&](void* data, int width) {
      constexpr int kSide = Layers::kSide;
      return it.convolves() ? dense(it, data, {it.m / kSide / kSide, kSide, kSide, width})
                            : dense(it, data, {it.m, width});
    };
    out = rows(at.out, it.n);
    a = rows(at.a, it.k);
    middle = rows(between, it.middle);
    b1 = next_weights(it.k, it.middle, it.convolves() ? 3 : 1);
    b2 = next_weights(it.middle, it.n, 1);
    b3 = next_weights(it.k, it.middle, 1);
    for (int stage = 0; stage < 2; ++stage) {
      biases[stage] = dense(it, at.b, {stage == 0 ? it.middle : it.n});
      // This power of two keeps most integer results from saturating.
      scales_[stage] = std::exp2(-8 * it.size() - std::ilogb(stage == 0 ? it.k : it.middle) / 2);
      alphas[stage] = ks_scalar(scales_ + stage, KS_F64);
    }
  }
  Tensors(const Tensors&) = delete;

  const ks_tensor* alpha(int stage) const { return a.dtype == KS_BF16 ? nullptr : alphas + stage; }
  const ks_tensor* bias(int stage) const { return has_biases_ ? biases + stage : nullptr; }

 private:
  const std::int64_t* keep(std::initializer_list<std::int64_t> numbers) {
    std::copy(numbers.begin(), numbers.end(), layouts_[count_]);
    return layouts_[count_++];
  }

  ks_tensor dense(const Layers& it, void* data, std::initializer_list<std::int64_t> shape) {
    return ks_view(data, it.dtype(), 0, shape.size(), keep(shape), nullptr);
  }

  ks_tensor by_columns(const Layers& it, void* data, int rows, int columns) {
    const std::int64_t* const own = keep({rows, columns, 1, rows});
    return ks_view(data, it.dtype(), 0, 2, own, own + 2);
  }

  std::int64_t layouts_[8][4];
  double scales_[2];
  int count_ = 0;
  bool has_biases_;
};

inline void require_success(ks_status status) {
  if (status != KS_OK) std::puts(gemms_last_error());
  REQUIRE_OK(status);
}

// Integers must be equal. Floats may differ where a sum in another order rounds the middle the
// other way.
inline bool agree(Bench& bench, const Layers& it, const Gemm& one, const Gemm& other) {
  const double scatter =
      std::sqrt(double(it.k) * it.taps() * it.middle * (it.is_gated() ? it.k : 1)) / 4;
  return bench.agree(one, other, std::size_t(it.m) * it.n, scatter / 32);
}
