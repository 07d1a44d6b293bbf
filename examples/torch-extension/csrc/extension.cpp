// Registers torch.ops.row_softmax.softmax.
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include "dispatch.h"

namespace {

Dtype dtype_of(const at::Tensor& tensor) {
  if (tensor.scalar_type() == at::kHalf) return Dtype::kHalf;
  if (tensor.scalar_type() == at::kBFloat16) return Dtype::kBfloat16;
  TORCH_CHECK(tensor.scalar_type() == at::kFloat, "the dtype must be float16, bfloat16 or float32");
  return Dtype::kFloat;
}

std::tuple<at::Tensor, at::Tensor> softmax(const at::Tensor& input, bool is_causal) {
  TORCH_CHECK(input.is_cuda() && input.dim() == 2 && input.is_contiguous(),
              "the input must be a contiguous matrix on a GPU");
  TORCH_CHECK(input.size(0) <= INT_MAX && input.size(1) <= kMostColumns, "the input is too large");
  const c10::cuda::CUDAGuard guard(input.device());
  const at::Tensor output = at::empty_like(input);
  const at::Tensor bad_rows = at::empty({}, input.options().dtype(at::kInt));
  const SoftmaxParams params{input.data_ptr(), output.data_ptr(), bad_rows.data_ptr<int>(),
                             static_cast<int>(input.size(0)), static_cast<int>(input.size(1))};
  dispatch(dtype_of(input), is_causal, params, c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return {output, bad_rows};
}

}  // namespace

TORCH_LIBRARY(row_softmax, library) { library.def("softmax", &softmax); }
