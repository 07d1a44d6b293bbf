// PyTorch's Python headers stay out of nvcc, which is the quick way to build an extension.
#include <torch/csrc/utils/pybind.h>

at::Tensor checked_rms_norm(const at::Tensor& x, double eps);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("rms_norm", &checked_rms_norm); }
