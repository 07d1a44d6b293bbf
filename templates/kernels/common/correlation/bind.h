// Checks a convolution's tensors and geometry against each other.
#pragma once

#include "../product/factors.h"
#include "launch.h"
#include "view.h"

namespace ks::cv {

constexpr std::int32_t kForward = code_of("forward"), kDataGradient = code_of("dgrad"),
                       kWeightGradient = code_of("wgrad");

// In the roles of the forward convolution, whichever of them the call writes.
struct Problem : mm::Regions {
  std::int32_t direction;
  int rank;
  View input, filter, output;
  View addend;  // `c`
  Motion motions[3];
};

// An i16 filter that `pack` has split is bytes, with a first axis of 2.
inline bool is_split(const Call& call) {
  const ks_tensor &a = *call.a.tensor, &b = *call.b.tensor;
  return call.direction == kForward && a.dtype == KS_I16 && b.dtype == KS_U8 &&
         b.ndim == a.ndim + 1 && b.shape[0] == 2;
}

// Names the tensors by their roles, and checks their ranks. `out` may be null unless it is needed.
inline ks_status check_call(Call& call, bool needs_out) {
  if (call.direction == kDataGradient) call.a.name = "dy";
  if (call.direction == kWeightGradient) call.b.name = "dy";
  if (!mm::is_one_of(call.direction, {kForward, kDataGradient, kWeightGradient})) {
    return fail(KS_INVALID_ARGUMENT, "`direction` must be the code of forward, dgrad or wgrad");
  }
  if (needs_out) KS_TRY(mm::check_descriptions(call));
  for (const Argument operand : {call.a, call.b})
    KS_TRY(check_description(operand, Region::kMaxRank));
  const int rank = call.a.tensor->ndim;
  if (rank < 3 || rank > 5) {
    return fail(KS_INVALID_SHAPE,
                "`%s` has %d dimensions; give it a batch, 1 to 3 spatial axes, and the channels",
                call.a.name, rank);
  }
  for (const Argument other : {call.b, needs_out ? call.out : call.b}) {
    if (other.tensor->ndim == rank || (other.tensor == call.b.tensor && is_split(call))) continue;
    fail(KS_INVALID_SHAPE, "`%s` has %d dimensions, but `%s` has %d", other.name,
         other.tensor->ndim, call.a.name, rank);
    const bool may_be_split = (call.a.tensor->dtype == KS_I16) != (call.b.tensor->dtype == KS_I16);
    explain(may_be_split ? "; only a filter may be split, and it is then u8 with a first axis of 2"
                         : "; the first axis is the batch or the filters, even if there is one");
    return KS_INVALID_SHAPE;
  }
  return KS_OK;
}

inline ks_status check_gradient_dtype(const Call& call) {
  const ks_dtype dtype = call.a.tensor->dtype;
  if (call.direction == kForward || mm::is_one_of(dtype, {KS_F16, KS_BF16, KS_F32, KS_F64}))
    return KS_OK;
  return fail(KS_INVALID_DTYPE, "`%s` is %s, but gradients take f16, bf16, f32 or f64", call.a.name,
              dtype_name(dtype));
}

inline ks_status check_geometry(const ks_conv& geometry, int rank) {
  const struct {
    const char* name;
    const std::int32_t* values;
    int count, least;
  } fields[] = {{"stride", geometry.stride, rank, 1},
                {"dilation", geometry.dilation, rank, 1},
                {"padding", geometry.padding, rank, 0},
                {"padding_after", geometry.padding_after, rank, 0},
                {"groups", &geometry.groups, 1, 1}};
  for (const auto& field : fields) {
    const std::int32_t value = *std::min_element(field.values, field.values + field.count);
    if (value >= field.least) continue;
    return fail(KS_INVALID_ARGUMENT, "`%s` has %d, but it must be at least %d", field.name, value,
                field.least);
  }
  return KS_OK;
}

// The arguments in the roles of the forward convolution.
struct Roles {
  Argument input, filter, output;
  // A split filter has one axis more, before its filters.
  int first_filter_axis;

  explicit Roles(const Call& call)
      : input(call.direction == kDataGradient ? call.out : call.a),
        filter(call.direction == kWeightGradient ? call.out : call.b),
        output(call.direction == kDataGradient     ? call.a
               : call.direction == kWeightGradient ? call.b
                                                   : call.out),
        first_filter_axis(is_split(call)) {}
};

inline ks_status check_channels(const Roles& roles, std::int64_t groups) {
  const Argument input = roles.input, filter = roles.filter;
  const std::int64_t channels = input.tensor->shape[input.tensor->ndim - 1],
                     filters = filter.tensor->shape[roles.first_filter_axis],
                     own = filter.tensor->shape[filter.tensor->ndim - 1];
  if (channels % groups != 0 || filters % groups != 0) {
    return fail(KS_INVALID_SHAPE,
                "`groups` is %" PRId64 ", which must divide the %" PRId64
                " channels of `%s` and the %" PRId64 " filters of `%s`",
                groups, channels, input.name, filters, filter.name);
  }
  if (own == channels / groups) return KS_OK;
  fail(KS_INVALID_SHAPE, "`%s` has %" PRId64 " channels, but `%s` has %" PRId64 " in each group; ",
       filter.name, own, input.name, channels / groups);
  if (own > 0 && channels >= own && channels % own == 0 && filters % (channels / own) == 0) {
    explain("`groups` is %" PRId64 ", and %" PRId64 " would fit, if ", groups, channels / own);
  }
  explain("channels are the last axis of both");
  return KS_INVALID_SHAPE;
}

// Adds the number of positions along the spatial axis `index`, counted from 0, to `shape`.
inline ks_status add_positions(const Roles& roles, const ks_conv& geometry, int index,
                               Formulas& formulas, ks_output& shape) {
  const Argument input = roles.input, filter = roles.filter;
  const Extent side = formulas.extent(input, index + 1),
               taps = formulas.extent(filter, roles.first_filter_axis + index + 1);
  const std::int64_t stride = geometry.stride[index], dilation = geometry.dilation[index],
                     padding =
                         std::int64_t{geometry.padding[index]} + geometry.padding_after[index];
  const std::int64_t reach = (taps.value - 1) * dilation + 1, padded = side.value + padding;
  if (taps.value == 0)
    return fail(KS_INVALID_SHAPE, "`%s` has no taps along axis %d", filter.name, index + 1);
  if (padded > mm::kMaxExtent) {
    return fail(KS_INVALID_ARGUMENT, "`padding` makes axis %d of `%s` longer than 2^31", index + 1,
                input.name);
  }
  if (reach > padded) {
    return fail(KS_INVALID_SHAPE,
                "along axis %d, `%s` spans %" PRId64 " with its `dilation`, but `%s` only %" PRId64
                " with its `padding`",
                index + 1, filter.name, reach, input.name, padded);
  }
  add_axis(shape,
           formulas.make((padded - reach) / stride + 1,
                         "(%s + %" PRId64 " - (%s - 1) * %" PRId64 " - 1) // %" PRId64 " + 1",
                         side.formula, padding, taps.formula, dilation, stride));
  return KS_OK;
}

inline ks_conv geometry_of(const Call& call) {
  return call.geometry != nullptr ? *call.geometry : ks_conv_uniform(1, 0);
}

// Gives the shape of the forward convolution's output. `shape` starts zeroed.
inline ks_status forward_shape(const Call& call, Formulas& formulas, ks_output& shape) {
  const Roles roles(call);
  const ks_conv geometry = geometry_of(call);
  const int rank = call.a.tensor->ndim - 2;
  KS_TRY(check_geometry(geometry, rank));
  for (const Argument argument : {roles.input, roles.filter}) KS_TRY(mm::check_extents(argument));
  KS_TRY(check_channels(roles, geometry.groups));
  add_axis(shape, formulas.extent(roles.input, 0));
  for (int index = 0; index < rank; ++index) {
    KS_TRY(add_positions(roles, geometry, index, formulas, shape));
  }
  add_axis(shape, formulas.extent(roles.filter, roles.first_filter_axis));
  return KS_OK;
}

inline ks_status check_shapes(const Call& call) {
  Formulas none;
  ks_output shape{};
  KS_TRY(forward_shape(call, none, shape));
  return check_shape(Roles(call).output, shape,
                     "the batch, the positions that `stride`, `padding`, `padding_after` and "
                     "`dilation` give, and the filters");
}

// `call` has passed `check_call`, and `problem` starts zeroed.
inline ks_status bind_operands(const Call& call, const Device& device, Problem& problem) {
  const ks_conv geometry = geometry_of(call);
  problem.direction = call.direction;
  problem.rank = call.a.tensor->ndim - 2;
  KS_TRY(check_shapes(call));
  const bool writes_input = call.direction == kDataGradient,
             writes_filter = call.direction == kWeightGradient;
  KS_TRY(bind_view(call.a, 0, device, writes_input ? problem.output : problem.input, problem.a));
  KS_TRY(bind_view(call.b, is_split(call), device, writes_filter ? problem.output : problem.filter,
                   problem.b));
  KS_TRY(bind_view(call.out, 0, device,
                   writes_input    ? problem.input
                   : writes_filter ? problem.filter
                                   : problem.output,
                   problem.out));
  for (int index = 0; index < problem.rank; ++index) {
    problem.motions[kChannel - problem.rank + index - kDepth] = {
        geometry.stride[index], geometry.dilation[index], geometry.padding[index]};
  }
  if (call.c.tensor != nullptr) {
    KS_TRY(check_dtype(call.c, call.out.tensor->dtype));
    KS_TRY(check_shape(call.c, problem.rank + 2, call.out.tensor->shape, "that of `out`"));
    KS_TRY(bind_view(call.c, 0, device, problem.addend, problem.c));
  }

  problem.input.group(kChannel, geometry.groups);
  problem.output.group(kChannel, geometry.groups);
  problem.filter.group(kImage, geometry.groups);
  problem.addend.group(writes_filter ? kImage : kChannel, geometry.groups);
  if (geometry.flip) problem.filter.flip();
  if (geometry.flip && writes_filter) problem.addend.flip();
  return KS_OK;
}

// A vector has a value for each channel of `out`; or for a weight gradient, each filter.
inline ks_status bind_epilogue(const Call& call, ks_dtype value, const Device& device,
                               Problem& problem, mm::Epilogue& epilogue) {
  const ks_tensor& out = *call.out.tensor;
  const std::int64_t columns = out.shape[call.direction == kWeightGradient ? 0 : out.ndim - 1];
  const auto bind_vector = [&](Argument argument, ks_dtype dtype, Region& region,
                               mm::Matrix& vector) {
    KS_TRY(check_dtype(argument, dtype));
    KS_TRY(bind_region(argument, device, region));
    const std::int64_t step = region.strides[0];
    vector = {region.data, step * (columns / problem.input.extents[kGroup]), 0, step};
    if (region.rank == 0 || (region.rank == 1 && region.extents[0] == 1)) return KS_OK;
    return check_shape(argument, 1, &columns, "one value, or one for each output channel");
  };
  epilogue.c.data = problem.addend.data;
  KS_TRY(mm::bind_factors(call, value, problem, epilogue, bind_vector));
  if (epilogue.c.data == nullptr) problem.addend.data = nullptr;
  return KS_OK;
}

// Describes a call as one of its kernel's `problems` would.
inline void note_geometry(const Call& call, Sizes& sizes) {
  sizes.shape("input", (call.direction == kDataGradient ? call.out : call.a).tensor);
  sizes.shape("filter", (call.direction == kWeightGradient ? call.out : call.b).tensor,
              is_split(call));
  const ks_conv geometry = geometry_of(call);
  const std::int32_t ones[] = {1, 1, 1}, zeros[] = {0, 0, 0};
  const int rank = call.a.tensor->ndim - 2;
  const auto note = [&](const char* name, const std::int32_t* values, const std::int32_t* usual) {
    if (!std::equal(values, values + rank, usual)) sizes.list(name, values, rank);
  };
  note("stride", geometry.stride, ones);
  note("padding", geometry.padding, zeros);
  note("padding_after", geometry.padding_after, geometry.padding);
  note("dilation", geometry.dilation, ones);
  if (geometry.groups != 1) sizes.integer("groups", geometry.groups);
}

}  // namespace ks::cv
