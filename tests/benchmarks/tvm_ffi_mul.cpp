// The `mul` of calls.yaml as an apache-tvm-ffi function, which call_peers.py times.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>

#include "calls.h"

namespace {

using tvm::ffi::Tensor;
using tvm::ffi::TensorView;

const ks_tensor* view_of(const TensorView& tensor) {
  // A TensorView holds one DLTensor, whose layout a ks_tensor has.
  static_assert(sizeof tensor == sizeof(ks_tensor));
  return reinterpret_cast<const ks_tensor*>(&tensor);
}

void mul_out(TensorView a, TensorView b, TensorView out) {
  const auto stream = static_cast<ks_stream>(TVMFFIEnvGetStream(kDLCUDA, a.device().device_id));
  if (calls_binary(CALLS_OP_MUL, view_of(out), view_of(a), view_of(b), nullptr, nullptr, 0,
                   stream) != KS_OK) {
    TVM_FFI_THROW(RuntimeError) << calls_last_error();
  }
}

Tensor mul(TensorView a, TensorView b) {
  Tensor out = Tensor::FromEnvAlloc(TVMFFIEnvTensorAlloc, a.shape(), a.dtype(), a.device());
  mul_out(a, b, out);
  return out;
}

}  // namespace

TVM_FFI_DLL_EXPORT_TYPED_FUNC(mul_out, mul_out);
TVM_FFI_DLL_EXPORT_TYPED_FUNC(mul, mul);
