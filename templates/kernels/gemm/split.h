// The launcher of a gemm kernel that has i16, which runs as a convolution of one tap.
#pragma once

#include "launch.h"

namespace ks::cv {

// These take any GEMM, and pass the others on. `companions` are the packer and the copier.
ks_status gemm_workspace(const mm::Call& call, const Choice& choice, const mm::Detail& detail,
                         std::size_t* bytes) KS_SHARED(conv_gemm_workspace);

ks_status gemm_launch(const mm::Call& call, const Choice& choice, const mm::Detail& detail,
                      const Instance* const* companions, Workspace workspace, ks_stream stream)
    KS_SHARED(conv_gemm_launch);

ks_status gemm_pack(const Instance* const* companions, Argument out, Argument x, ks_stream stream)
    KS_SHARED(conv_gemm_pack);

}  // namespace ks::cv
