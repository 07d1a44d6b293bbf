// Sees a chain as the separate calls that it stands for, and checks that their shapes meet.
#pragma once

#include "../common/correlation/bind.h"
#include "../common/product/bind.h"
#include "launch.h"

namespace ks::chaining {

// The third stage is the gated form's other branch.
enum : int { kFirst, kSecond, kThird };

// Describes the first product's result as it would lie in the workspace.
struct Middle {
  ks_output shape{};
  std::int64_t strides[Region::kMaxRank];
  std::int64_t bytes;

  // Until it has a place there, it is given an address that no tensor can overlap.
  static char* nowhere() { return reinterpret_cast<char*>(std::uintptr_t{1} << 60); }

  std::int64_t width() const { return shape.shape[shape.ndim - 1]; }

  // The rows are aligned, so that the second product needs no copy.
  ks_status lay_out(const Call& call, ks_dtype dtype) {
    constexpr std::int64_t kMostBytes = std::int64_t{1} << 56;
    shape.dtype = dtype;
    strides[shape.ndim - 1] = 1;
    bytes = mm::padded_pitch(width() * size_of(dtype));
    for (int axis = shape.ndim - 2; axis >= 0; --axis) {
      strides[axis] = bytes / size_of(dtype);
      if (__builtin_mul_overflow(bytes, shape.shape[axis], &bytes) || bytes > kMostBytes) {
        return fail(KS_INVALID_SHAPE,
                    "the product of `%s` and `%s` has over 2^56 bytes; split the call", call.a.name,
                    call.b1.name);
      }
    }
    return KS_OK;
  }

  ks_tensor at(char* data, const Device& device) const {
    return ks_view(data, shape.dtype, device.ordinal, shape.ndim, shape.shape, strides);
  }
};

inline cv::Call stage_of(const Call& call, int stage, const ks_tensor* middle) {
  constexpr std::int32_t kMul = code_of("mul");
  const Argument between{call.convolves ? "conv(x, w1)" : "a @ b1", middle};
  if (stage == kSecond) {
    return {{call.out, between, call.b2, call.c, call.alpha2, call.beta, call.bias2, kMul,
             call.activation2},
            cv::kForward,
            nullptr};
  }
  const bool is_first = stage == kFirst;
  return {{between,
           call.a,
           is_first ? call.b1 : call.b3,
           {"c"},
           is_first ? call.alpha1 : call.alpha3,
           {"beta"},
           is_first ? call.bias1 : call.bias3,
           kMul,
           is_first ? call.activation1 : code_of("none")},
          cv::kForward,
          call.geometry};
}

// Says whether `pack` has split the stage's weights. Their description has been checked.
inline bool is_split(const Call& call, const cv::Call& stage) {
  return call.convolves ? cv::is_split(stage) : mm::is_split(stage);
}

inline ks_dtype dtype_of_weights(const Call& call, const cv::Call& stage) {
  return is_split(call, stage) ? KS_I16 : stage.b.tensor->dtype;
}

// Gives the shape of one stage's result. `shape` starts zeroed.
inline ks_status stage_shape(const Call& call, cv::Call stage, Formulas& formulas,
                             ks_output& shape) {
  for (const Argument operand : {stage.a, stage.b})
    KS_TRY(check_description(operand, Region::kMaxRank));
  KS_TRY(call.convolves ? cv::check_call(stage, false) : mm::check_operands(stage));
  return call.convolves ? cv::forward_shape(stage, formulas, shape)
                        : mm::product_shape(stage, formulas, shape);
}

inline ks_status check_gate(const Call& call) {
  if (call.is_gated()) {
    KS_TRY(check_description(call.b3, Region::kMaxRank));
    if (!mm::is_one_of(call.a.tensor->dtype, {KS_F16, KS_BF16})) {
      return fail(KS_INVALID_DTYPE,
                  "`%s` makes the chain gated, which takes f16 or bf16, but `%s` is %s",
                  call.b3.name, call.a.name, dtype_name(call.a.tensor->dtype));
    }
    KS_TRY(check_dtype(call.b3, call.b1.tensor->dtype));
    return check_shape(call.b3, call.b1.tensor->ndim, call.b1.tensor->shape,
                       "that of the first weights");
  }
  for (const Argument term : {call.alpha3, call.bias3}) {
    if (term.tensor != nullptr)
      return fail(KS_INVALID_ARGUMENT, "`%s` belongs to `%s`; give that too, or leave it out",
                  term.name, call.b3.name);
  }
  return KS_OK;
}

inline ks_status check_second_filter(const Call& call, const Middle& middle, int filters_axis) {
  const ks_tensor& w2 = *call.b2.tensor;
  const int rank = middle.shape.ndim + filters_axis;
  if (w2.ndim <= filters_axis) return KS_OK;
  std::int64_t shape[Region::kMaxRank];
  std::fill_n(std::copy_n(w2.shape, filters_axis + 1, shape), middle.shape.ndim - 2, 1);
  shape[rank - 1] = middle.width();
  return check_shape(call.b2, rank, shape,
                     "its filters, one tap, and a channel for each filter of `w1`");
}

// Gives the shapes of the middle and of the output, which both start zeroed.
inline ks_status chain_shapes(const Call& call, Formulas& formulas, Middle& middle,
                              ks_output& out) {
  const cv::Call first = stage_of(call, kFirst, nullptr);
  KS_TRY(stage_shape(call, first, formulas, middle.shape));
  KS_TRY(check_gate(call));
  KS_TRY(check_description(call.b2, Region::kMaxRank));
  const ks_output& inner = middle.shape;
  const ks_tensor between =
      ks_view(nullptr, call.a.tensor->dtype, 0, inner.ndim, inner.shape, nullptr);
  const cv::Call second = stage_of(call, kSecond, &between);
  const int planes = is_split(call, second), last = call.b2.tensor->ndim - 1;
  if (const ks_dtype dtype = dtype_of_weights(call, first);
      !planes && call.b2.tensor->dtype != dtype) {
    return fail(KS_INVALID_DTYPE, "`%s` is %s but `%s` is %s; give all the weights one dtype",
                call.b1.name, dtype_name(dtype), call.b2.name, dtype_name(call.b2.tensor->dtype));
  }
  if (call.convolves) KS_TRY(check_second_filter(call, middle, planes));
  Formulas none;
  ks_output checked{};
  KS_TRY(stage_shape(call, second, none, checked));

  // A formula must name the call's own arguments, and not the middle.
  const auto extent = [&](int axis) { return Extent{inner.shape[axis], inner.formulas[axis]}; };
  const bool has_batch = !call.convolves && mm::first_plane(second).ndim == 3;
  if (has_batch) {
    const Extent batch = formulas.extent(call.b2, last - 2);
    add_axis(out, inner.ndim == 3 ? formulas.broadcast(extent(0), batch) : batch);
  }
  for (int axis = has_batch && inner.ndim == 3; axis < inner.ndim - 1; ++axis)
    add_axis(out, extent(axis));
  add_axis(out, formulas.extent(call.b2, call.convolves ? planes : last));
  return KS_OK;
}

}  // namespace ks::chaining
