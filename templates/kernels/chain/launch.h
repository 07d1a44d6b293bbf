// The chain family's launcher. It is host code that every instance shares.
#pragma once

#include "../common/correlation/launch.h"
#include "../common/correlation/split_gemm.h"

namespace ks::chaining {

// Where the first product is a convolution, `a` is its input and the `b`s are filters.
struct Call {
  Argument out, a, b1, b2, b3, c, alpha1, bias1, alpha2, beta, bias2, alpha3, bias3;
  std::int32_t activation1;
  std::int32_t activation2;
  bool convolves;
  const ks_conv* geometry;

  bool is_gated() const { return b3.tensor != nullptr; }
};

// The base describes a fused kernel's first product. Its `n` is the width of a piece of the middle,
// and its `value` is the second epilogue's.
struct Detail : mm::Detail {
  std::uint16_t middle;  // The first product's result has this dtype.
  // A block computes up to this many of the output's columns. It is 0 for the separate kernels.
  std::uint16_t width;

  bool is_fused() const { return width != 0; }
};

// The kernels that a call may run besides its route's own.
struct Kernels {
  // These are the routes of the separate products, with the keys of a GEMM or of a convolution.
  const Table& table;
  const mm::Detail* details;
  // This launches one of those products. Given `bytes`, it only sizes and estimates it.
  ks_status (*run)(const Kernels&, cv::Call&, Workspace, ks_stream, std::size_t* bytes,
                   double* cycles);
  // Each is null if it is not needed.
  const Instance* copier;
  const Instance* packer;
  const Instance* multiplier;
};

// A library links only the launcher of the one of these that it names.
inline ks_status run_gemm(const Kernels& kernels, cv::Call& call, Workspace workspace,
                          ks_stream stream, std::size_t* bytes, double* cycles) {
  std::int64_t keys[mm::kKeys];
  Choice choice;
  KS_TRY(mm::select(kernels.table, kernels.details, call, keys, true));
  KS_TRY(choose(kernels.table, keys, &choice));
  const mm::Detail& detail = kernels.details[choice.route];
  const Instance* const companions[] = {kernels.packer, kernels.copier};
  return bytes != nullptr ? cv::gemm_workspace(call, choice, detail, bytes, cycles)
                          : cv::gemm_launch(call, choice, detail, companions, workspace, stream);
}

inline ks_status run_convolution(const Kernels& kernels, cv::Call& call, Workspace workspace,
                                 ks_stream stream, std::size_t* bytes, double* cycles) {
  std::int64_t keys[mm::kKeys];
  Choice choice;
  KS_TRY(cv::select(kernels.table, kernels.details, call, keys, true));
  KS_TRY(choose(kernels.table, keys, &choice));
  const mm::Detail& detail = kernels.details[choice.route];
  return bytes != nullptr ? cv::workspace(call, choice, detail, bytes, cycles)
                          : cv::launch(call, choice, detail, kernels.copier, workspace, stream);
}

// Checks that the arguments can be read, and gives the keys of the route that should be fastest:
// activation1, activation2, dtype, dtype_b, out, first, gated, tile.
ks_status select(const Table& table, const Detail* details, const Kernels& kernels,
                 const Call& call, std::int64_t* keys) KS_SHARED(chain_select);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(chain_outputs);

// As `mm::force_tile`, except that a call which cannot be fused still runs as separate kernels.
ks_status force_tile(std::int32_t code) KS_SHARED(chain_force_tile);

// Checks all that `launch` does but the workspace, and launches nothing.
ks_status workspace(const Call& call, const Choice& choice, const Detail& detail,
                    const Kernels& kernels, std::size_t* bytes) KS_SHARED(chain_workspace);

ks_status launch(const Call& call, const Choice& choice, const Detail& detail,
                 const Kernels& kernels, Workspace workspace, ks_stream stream)
    KS_SHARED(chain_launch);

// Describes the sizes of a call that succeeded, for the usage file.
[[gnu::cold]] void note_sizes(const Call& call, Sizes& sizes) KS_SHARED(chain_note_sizes);

}  // namespace ks::chaining
