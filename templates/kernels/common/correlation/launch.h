// The launcher of convolutions, which conv/launch_impl.h defines. It is host code that every
// instance shares.
#pragma once

#include "../product/outputs.h"

namespace ks::cv {

// `a` and `b` are the input and the filter, or the gradient that stands in for one of them.
struct Call : mm::Call {
  std::int32_t direction;
  const ks_conv* geometry;
};

// Checks that the arguments can be read, and gives the keys of the route that should be fastest:
// op, activation, dtype, dtype_b, out, direction, rank, tile. It names the tensors by their roles.
ks_status select(const Table& table, const mm::Detail* details, Call& call, std::int64_t* keys,
                 bool is_stage = false) KS_SHARED(conv_select);

// Answers NAME_KERNEL_outputs.
ks_status outputs(Call& call, OutputQuery& query) KS_SHARED(conv_outputs);

// As `mm::force_tile`.
ks_status force_tile(std::int32_t code) KS_SHARED(conv_force_tile);

// As `mm::workspace`.
ks_status workspace(const Call& call, const Choice& choice, const mm::Detail& detail,
                    std::size_t* bytes, double* cycles = nullptr) KS_SHARED(conv_workspace);

ks_status launch(const Call& call, const Choice& choice, const mm::Detail& detail,
                 const Instance* copier, Workspace workspace, ks_stream stream)
    KS_SHARED(conv_launch);

// Of a call that succeeded.
[[gnu::cold]] void note_sizes(const Call& call, Sizes& sizes) KS_SHARED(conv_note_sizes);

// `copier` is null if nothing was built.
ks_status pack(const Instance* copier, Argument out, Argument x, ks_stream stream)
    KS_SHARED(conv_pack);

}  // namespace ks::cv
