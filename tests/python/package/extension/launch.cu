// The starter's kernel, as a hand-written PyTorch extension would launch it.
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>

#include "rms_norm.cuh"

at::Tensor checked_rms_norm(const at::Tensor& x, double eps) {
  TORCH_CHECK(x.is_cuda() && x.dim() == 2 && x.is_contiguous(), "x must be a contiguous matrix");
  const c10::cuda::CUDAGuard guard(x.device());
  at::Tensor y = at::empty_like(x);
  const auto launch = [&](auto zero) {
    using T = decltype(zero);
    rms_norm<T><<<x.size(0), 32, 0, c10::cuda::getCurrentCUDAStream()>>>(
        y.data_ptr<T>(), x.data_ptr<T>(), x.size(1), eps);
  };
  AT_DISPATCH_SWITCH(x.scalar_type(), "rms_norm", AT_DISPATCH_CASE(at::kFloat, [&] {
                       launch(scalar_t{});
                     }) AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES([&] { launch(scalar_t{}); }));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}
