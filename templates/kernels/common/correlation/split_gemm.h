// An i16 GEMM runs as a convolution of one tap, since that launcher can split operands and pass
// partial sums between launches. gemm/split_impl.h defines these functions.
#pragma once

#include "../product/launch.h"

namespace ks::cv {

// These take any GEMM, and pass one that is not of i16 on to the plain launcher. `companions` holds
// the GEMM's packing kernel, and then the convolution's copying kernel.
ks_status gemm_workspace(const mm::Call& call, const Choice& choice, const mm::Detail& detail,
                         std::size_t* bytes, double* cycles = nullptr)
    KS_SHARED(conv_gemm_workspace);

ks_status gemm_launch(const mm::Call& call, const Choice& choice, const mm::Detail& detail,
                      const Instance* const* companions, Workspace workspace, ks_stream stream)
    KS_SHARED(conv_gemm_launch);

ks_status gemm_pack(const Instance* const* companions, Argument out, Argument x, ks_stream stream)
    KS_SHARED(conv_gemm_pack);

}  // namespace ks::cv
