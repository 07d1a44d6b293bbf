// The gemm family's launcher. Most of it is declared in common/product/launch.h.
#pragma once

#include "../common/product/outputs.h"

namespace ks::mm {

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(gemm_outputs);

}  // namespace ks::mm
