// The launcher of a gemm kernel whose dtypes include i16.
#pragma once

#include "../common/correlation/split_gemm.h"
#include "launch.h"
