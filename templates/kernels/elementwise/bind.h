// Checks a call's arguments against each other, and turns them into a layout and scalars.
#pragma once

#include "../common/elements/layout.h"
#include "../common/elements/scalar.h"
#include "dtypes.h"
#include "launch.h"
#include "overlap.h"
#include "walk.h"

namespace ks::ew {

struct Work {
  bool empty;
  Layout layout;
  Chunking chunking;
  LongestParams params;  // only its scalars are set
};

inline ks_status bind_alpha(Argument alpha, ks_dtype dtype, const Detail& detail,
                            ScalarBits* bits) {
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
  const Slot* const end = call.inputs + call.input_count;
  int rank = 0;
  for (auto slot = call.inputs; slot < end; ++slot)
    rank = std::max(rank, slot->argument.tensor->ndim);
  for (int from_last = rank; from_last > 0; --from_last) {
    Extent extent{};
    const Argument* decider = nullptr;
    for (auto slot = call.inputs; slot < end; ++slot) {
      const Argument& input = slot->argument;
      if (input.tensor->ndim < from_last) continue;
      const Extent own = formulas.extent(input, input.tensor->ndim - from_last);
      extent = decider == nullptr ? own : formulas.broadcast(extent, own);
      if (own.value != 1 && own.value != extent.value) return shapes_conflict(*decider, input);
      if (own.value == extent.value) decider = &input;
    }
    add_axis(shape, extent);
  }
  return KS_OK;
}

// Gives the shape that all the outputs share. If a call has only some of several, it is theirs.
inline ks_status output_shape(const Call& call, Formulas& formulas, ks_output& shape) {
  KS_TRY(broadcast_shape(call, formulas, shape));
  for (int at = 0; at < call.output_count && call.output_count > 1; ++at) {
    const Argument given = call.outputs[at].argument;
    if (given.tensor == nullptr) continue;
    KS_TRY(check_description(given, kMaxRank));
    shape = {};
    formulas.add_axes(shape, given, 0, given.tensor->ndim);
    break;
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

inline int operand_of_output(const Call& call, int output) {
  return output == 0 ? 0 : call.input_count + output;
}

inline const Slot& input_at(const Call& call, const Detail& detail, int operand) {
  return call.inputs[(detail.use & kSwapInputs) != 0 ? 2 - operand : operand - 1];
}

inline ks_status bind_outputs(const Call& call, const std::int64_t* keys, const Device& device,
                              const Detail& detail, Work& work) {
  const Argument first = call.outputs[0].argument;
  const ks_tensor& shape = *first.tensor;
  work.layout.rank = shape.ndim;
  for (int axis = 0; axis < shape.ndim; ++axis) {
    work.layout.axes[shape.ndim - 1 - axis].extent = shape.shape[axis];
    work.empty |= shape.shape[axis] == 0;
  }
  for (int at = 0; at < call.output_count; ++at) {
    const Argument output = call.outputs[at].argument;
    if (output.tensor->dtype != detail.outputs[at]) {
      return wrong_output(call, keys, at, output.tensor->dtype, detail.outputs[at]);
    }
    KS_TRY(check_device(output, device));
    if (at > 0) KS_TRY(check_shape(output, shape.ndim, shape.shape, "all outputs have one shape"));
    if (!work.empty) KS_TRY(bind_tensor(output, operand_of_output(call, at), work.layout));
  }
  return KS_OK;
}

inline ks_status bind_inputs(const Call& call, const std::int64_t* keys, const Device& device,
                             const Detail& detail, Work& work) {
  for (int operand = 1; operand <= call.input_count; ++operand) {
    const Slot& slot = input_at(call, detail, operand);
    const Argument input = slot.argument;
    if (is_host_scalar(*input.tensor)) {
      Number number{};
      KS_TRY(read_scalar(input, &number));
      KS_TRY(encode_scalar(input.name, number, dtype_of(slot, keys), false,
                           (detail.use & kRoundScalars) != 0,
                           &work.params.operands[operand].scalar));
    } else {
      KS_TRY(check_device(input, device));
      KS_TRY(check_broadcast(input, call.outputs[0].argument));
      if (!work.empty) KS_TRY(bind_tensor(input, operand, work.layout));
    }
  }
  return KS_OK;
}

// Adds the coordinates as the last operands.
inline ks_status bind_coordinates(Argument output, const Detail& detail, Layout& layout) {
  for (int at = 0; at < detail.coordinates; ++at) {
    std::int32_t axis = detail.axes[at];
    KS_TRY(resolve_axis("the axis of `index`", output, &axis));
    const int operand = layout.operands++;
    layout.data[operand] = reinterpret_cast<char*>(kFirstCoordinate);
    layout.sizes[operand] = 1;
    layout.axes[layout.rank - 1 - axis].strides[operand] = 1;
  }
  return KS_OK;
}

// `layout` has been simplified.
inline ks_status check_overlaps(const Call& call, const Detail& detail, const Layout& layout) {
  for (int at = 0; at < call.output_count; ++at) {
    const Argument output = call.outputs[at].argument;
    const int written = operand_of_output(call, at);
    if (may_overlap_itself(layout, written)) return overlapping_output(output);
    for (int input = 1; input <= call.input_count; ++input) {
      if (layout.data[input] != nullptr && !is_same_view(layout, written, input) &&
          may_overlap(layout, written, input)) {
        return fail(KS_INVALID_ARGUMENT,
                    "`%s` overlaps `%s` without being the same view; copy one of them first",
                    output.name, input_at(call, detail, input).argument.name);
      }
    }
    for (int earlier = 0; earlier < at; ++earlier) {
      if (may_overlap(layout, written, operand_of_output(call, earlier))) {
        return fail(KS_INVALID_ARGUMENT, "`%s` overlaps `%s`; give each output its own memory",
                    output.name, call.outputs[earlier].argument.name);
      }
    }
  }
  return KS_OK;
}

// This must agree with the functor's constants.
inline Chunking chunking_of(const Call& call, const std::int64_t* keys, const Detail& detail) {
  int input_bytes = 0, output_bytes = 0;
  for (int at = 0; at < call.input_count; ++at) {
    input_bytes = std::max(input_bytes, size_of(dtype_of(call.inputs[at], keys)));
  }
  for (int at = 0; at < call.output_count; ++at) {
    output_bytes = std::max(output_bytes, size_of(detail.outputs[at]));
  }
  const int length = chunk_length(input_bytes, output_bytes), inputs = call.input_count;
  if ((detail.use & kMixed) == 0) return {length};
  return {length, inputs, inputs + call.output_count};
}

// `work` starts zeroed.
inline ks_status bind(const Call& call, const std::int64_t* keys, const Device& device,
                      const Detail& detail, Work& work) {
  const Argument first = call.outputs[0].argument;
  Layout& layout = work.layout;
  layout.operands = call.output_count + call.input_count;
  KS_TRY(bind_outputs(call, keys, device, detail, work));
  KS_TRY(bind_alpha(call.alpha, dtype_of(call.inputs[0], keys), detail, &work.params.alpha));
  KS_TRY(bind_inputs(call, keys, device, detail, work));
  KS_TRY(bind_coordinates(first, detail, layout));
  if (work.empty) return KS_OK;

  // Broadcast extents are unbounded, so they must be refused before any are multiplied.
  for (int axis = 0; axis < layout.rank; ++axis) {
    const Layout::Axis& along = layout.axes[axis];
    if (along.extent > 1 && along.strides[0] == 0) return overlapping_output(first);
  }
  layout.simplify();
  work.chunking = chunking_of(call, keys, detail);
  return check_overlaps(call, detail, layout);
}

}  // namespace ks::ew
