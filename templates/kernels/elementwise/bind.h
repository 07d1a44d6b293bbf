// Checks a call's arguments against each other, and turns them into a layout and scalars.
#pragma once

#include "../common/elements/layout.h"
#include "../common/elements/scalar.h"
#include "launch.h"
#include "overlap.h"

namespace ks::ew {

struct Work {
  bool empty;
  Layout layout;
  Params<kMaxInputs> params;  // only its scalars are set
};

inline ks_status bind_alpha(Argument alpha, ks_dtype dtype, Detail detail, ScalarBits* bits) {
  const bool takes_alpha = (detail.use & kAlpha) != 0;
  Number number{1};
  if (alpha.tensor != nullptr) {
    KS_TRY(check_description(alpha, kMaxRank));
    if (!is_host_scalar(*alpha.tensor)) {
      return fail(KS_INVALID_ARGUMENT, "`%s` must be a host scalar", alpha.name);
    }
    KS_TRY(read_scalar(alpha, &number));
    if (!takes_alpha && (number.real != 1 || number.imaginary != 0)) {
      return fail(KS_INVALID_ARGUMENT, "only add and sub take `%s`; leave it out", alpha.name);
    }
  }
  if (!takes_alpha) return KS_OK;
  return encode_scalar(alpha.name, number, dtype, (detail.use & kNegateAlpha) != 0, false, bits);
}

inline ks_status check_broadcast(Argument input, Argument output) {
  if (broadcasts_to(*input.tensor, *output.tensor)) return KS_OK;
  fail(KS_INVALID_SHAPE, "`%s` has shape ", input.name);
  explain_shape(*input.tensor);
  explain(", which does not broadcast to the shape of `%s`, ", output.name);
  explain_shape(*output.tensor);
  return KS_INVALID_SHAPE;
}

[[gnu::cold]] inline ks_status shapes_conflict(Argument one, Argument other) {
  fail(KS_INVALID_SHAPE, "`%s` and `%s` do not broadcast: their shapes are ", one.name, other.name);
  explain_shape(*one.tensor);
  explain(" and ");
  explain_shape(*other.tensor);
  return KS_INVALID_SHAPE;
}

// Gives the least shape that every input broadcasts to. A call also takes a larger `out`.
inline ks_status broadcast_shape(const Call& call, Formulas& formulas, ks_output& shape) {
  const Argument* const end = call.inputs + call.input_count;
  int rank = 0;
  for (auto input = call.inputs; input < end; ++input) rank = std::max(rank, input->tensor->ndim);
  for (int from_last = rank; from_last > 0; --from_last) {
    Extent extent{};
    const Argument* decider = nullptr;
    for (auto input = call.inputs; input < end; ++input) {
      if (input->tensor->ndim < from_last) continue;
      const Extent own = formulas.extent(*input, input->tensor->ndim - from_last);
      extent = decider == nullptr ? own : formulas.broadcast(extent, own);
      if (own.value != 1 && own.value != extent.value) return shapes_conflict(*decider, *input);
      if (own.value == extent.value) decider = input;
    }
    add_axis(shape, extent);
  }
  return KS_OK;
}

// `layout.axes` starts zeroed, which is right for scalars and for broadcast axes.
inline ks_status bind_tensor(Argument argument, int operand, Layout& layout) {
  const ks_tensor& tensor = *argument.tensor;
  std::int64_t strides[kMaxRank];
  KS_TRY(byte_strides(argument, strides));
  layout.data[operand] = first_element(tensor);
  layout.sizes[operand] = size_of(tensor.dtype);
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    layout.axes[tensor.ndim - 1 - axis].strides[operand] = strides[axis];
  }
  return KS_OK;
}

inline ks_status overlapping_output(Argument output) {
  return fail(KS_INVALID_ARGUMENT,
              "the strides of `%s` may put two of its elements at one address; write to a tensor "
              "that is not broadcast",
              output.name);
}

// `work` starts zeroed.
inline ks_status bind(const Call& call, ks_dtype dtype, const Device& device, Detail detail,
                      Work& work) {
  const ks_tensor& output = *call.output.tensor;
  if (output.dtype != detail.output) {
    return fail(KS_INVALID_DTYPE, "`%s` is %s, but this operation on %s gives %s", call.output.name,
                dtype_name(output.dtype), dtype_name(dtype), dtype_name(detail.output));
  }
  KS_TRY(check_device(call.output, device));
  KS_TRY(bind_alpha(call.alpha, dtype, detail, &work.params.alpha));

  Layout& layout = work.layout;
  layout.operands = 1 + call.input_count;
  layout.rank = output.ndim;
  for (int axis = 0; axis < output.ndim; ++axis) {
    layout.axes[output.ndim - 1 - axis].extent = output.shape[axis];
    work.empty |= output.shape[axis] == 0;
  }
  if (!work.empty) KS_TRY(bind_tensor(call.output, 0, layout));

  const auto input_at = [&](int operand) {
    return call.inputs[(detail.use & kSwapInputs) != 0 ? 2 - operand : operand - 1];
  };
  for (int operand = 1; operand < layout.operands; ++operand) {
    const Argument input = input_at(operand);
    if (is_host_scalar(*input.tensor)) {
      Number number{};
      KS_TRY(read_scalar(input, &number));
      KS_TRY(encode_scalar(input.name, number, dtype, false, (detail.use & kRoundScalars) != 0,
                           &work.params.operands[operand].scalar));
    } else {
      KS_TRY(check_device(input, device));
      KS_TRY(check_broadcast(input, call.output));
      if (!work.empty) KS_TRY(bind_tensor(input, operand, layout));
    }
  }
  if (work.empty) return KS_OK;

  // Broadcast extents are unbounded, so they must be refused before any are multiplied.
  for (int axis = 0; axis < layout.rank; ++axis) {
    const Axis& along = layout.axes[axis];
    if (along.extent > 1 && along.strides[0] == 0) return overlapping_output(call.output);
  }
  layout.simplify();
  if (output_may_overlap_itself(layout)) return overlapping_output(call.output);
  for (int operand = 1; operand < layout.operands; ++operand) {
    if (layout.data[operand] != nullptr && output_may_overlap_input(layout, operand)) {
      return fail(KS_INVALID_ARGUMENT,
                  "`%s` overlaps `%s` without being the same view; copy one of them first",
                  call.output.name, input_at(operand).name);
    }
  }
  return KS_OK;
}

}  // namespace ks::ew
