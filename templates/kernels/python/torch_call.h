// Makes a whole call on PyTorch's tensors: it describes them, allocates and launches.
//
// It does so only when nothing else needs doing. A call that involves a gradient, a trace, another
// stream, device or framework is kUnusual, before anything has changed.
#pragma once

#include "../dispatch.h"
#include "frame.h"

namespace ks::python {
namespace {

// An exception counts as true, so that the module meets it again and reports it.
bool holds(Object* result) {
  const Owned owned(result);
  if (result != nullptr) return result != py._Py_FalseStruct && py.PyObject_IsTrue(result) != 0;
  py.PyErr_Clear();
  return true;
}

bool ask(Object* function) { return holds(py.PyObject_CallNoArgs(function)); }

bool ask(Object* function, Object* tensor) {
  return holds(py.PyObject_CallFunctionObjArgs(function, tensor, nullptr));
}

class TorchCall {
 public:
  explicit TorchCall(Frame& frame)
      : frame_(frame), function_(frame.function), torch_(*function_.torch) {}

  ks_status run() {
    const bool has_options =
        !is_none(frame_.value(function_.stream_at)) || !is_none(frame_.value(function_.shape_at));
    if (torch_.api == nullptr || has_options) return kUnusual;
    device_ = current_device().ordinal;
    bool has_input = false;
    for (int index = 0; index < function_.count; ++index) {
      KS_TRY(take(index));
      has_input |= frame_.slots[index].tensor.device_type == KS_DEVICE_CUDA &&
                   (function_.parameters[index].kind == Parameter::kBuffer ||
                    !function_.parameters[index].is_written);
    }
    if (!has_input || is_watched()) return kUnusual;
    KS_TRY(choose_dtype());
    KS_TRY(frame_.convert_others());
    if (has_missing_output_) KS_TRY(allocate_outputs());
    KS_TRY(launch());
    return raise_versions();
  }

  // Gives the outputs: None, a tensor or a tuple.
  Object* result() const {
    auto* const outputs = static_cast<Object**>(alloca(function_.count * sizeof(Object*)));
    int count = 0;
    for (int index = 0; index < function_.count; ++index) {
      const Parameter& parameter = function_.parameters[index];
      if (!parameter.is_output || frame_.slots[index].passes == Slot::kNull) continue;
      Object* const allocated = frame_.kept[index];
      outputs[count++] = allocated != nullptr ? allocated : frame_.value(parameter.at);
    }
    if (count <= 1) return new_reference(count == 0 ? py._Py_NoneStruct : outputs[0]);
    Object* const tuple = py.PyTuple_New(count);
    while (tuple != nullptr && count-- > 0) {
      py.PyTuple_SetItem(tuple, count, new_reference(outputs[count]));
    }
    return tuple;
  }

 private:
  bool is_missing(const Parameter& parameter) const {
    if (!parameter.is_output) return false;
    const Object* const value = frame_.value(parameter.at);
    return parameter.is_optional ? is_true(value) : is_none(value);
  }

  ks_status take(int index) {
    const Parameter& parameter = function_.parameters[index];
    const bool is_number =
        parameter.kind == Parameter::kValue || parameter.kind == Parameter::kScalar;
    if (!is_number && parameter.kind < Parameter::kBuffer) return KS_OK;
    Object* const value = frame_.value(parameter.at);
    const Object* const type = type_of(value);
    if (is_number) {
      // A number may be a tensor on the CPU, which a gradient would have to reach.
      const bool is_plain = type == py.PyFloat_Type || type == py.PyLong_Type || is_bool(value);
      return is_plain || !py.PyObject_HasAttr(value, torch_.requires_grad_name) ? KS_OK : kUnusual;
    }
    if (type == torch_.tensor_type || type == torch_.parameter_type) return admit(index, value);
    if (is_missing(parameter))
      return has_missing_output_ = true, parameter.is_filled ? kUnusual : KS_OK;
    const bool is_absent = is_none(value) || (parameter.is_output && is_bool(value));
    if (is_absent && parameter.is_optional) return KS_OK;
    const bool is_scalar =
        parameter.takes_scalar && store_host_scalar(frame_.slots[index], value, false);
    return is_scalar ? KS_OK : kUnusual;
  }

  // Asking PyTorch about each of a tensor's flags would take a third of the call. Its dispatch keys
  // hold them all. Where they cannot be read, every key counts as set.
  std::uint64_t dispatch_keys(Object* tensor) const {
    if (torch_.keys_word == 0) return ~std::uint64_t{0};
    return reinterpret_cast<const std::uint64_t**>(tensor)[torch_.impl_word][torch_.keys_word];
  }

  ks_status admit(int index, Object* tensor) {
    if (holds(py.PyObject_GetAttr(tensor, torch_.requires_grad_name)) &&
        ask(torch_.is_grad_enabled)) {
      return kUnusual;
    }
    const std::uint64_t keys = dispatch_keys(tensor);
    const bool is_lazy = (keys & ~torch_.usual_keys) != 0 &&
                         (ask(torch_.is_neg, tensor) || ask(torch_.is_conj, tensor) ||
                          ask(torch_.is_transformed, tensor));
    const bool is_frozen = function_.parameters[index].is_written && keys != torch_.usual_keys &&
                           !ask(torch_.is_inference_mode_enabled) &&
                           ask(torch_.is_inference, tensor);
    ks_tensor view;
    if (is_lazy || is_frozen || !describe(tensor, view)) return kUnusual;
    return frame_.place(index, view);
  }

  // A sparse or nested tensor fails here, or has elements and no address.
  bool describe(Object* tensor, ks_tensor& view) const {
    if (torch_.api->describe(tensor, &view) != 0) return py.PyErr_Clear(), false;
    bool has_memory = view.data != nullptr;
    for (int axis = 0; !has_memory && axis < view.ndim; ++axis) has_memory = view.shape[axis] == 0;
    return has_memory && view.device_type == KS_DEVICE_CUDA && view.device_id == device_ &&
           view.lanes == 1 && bits_of(view.dtype) >= 8 && label(view.dtype) != nullptr;
  }

  bool is_watched() const {
    Object* const level = py.PyDict_GetItem(torch_.forward_ad, torch_.level_name);
    if (level == nullptr || py.PyLong_AsLongLong(level) >= 0) return true;
    if (py.PyObject_IsTrue(torch_.held_memory) != 0) return true;
    for (Size index = py.PyTuple_Size(torch_.signs_of_tracing); index-- > 0;) {
      if (ask(py.PyTuple_GetItem(torch_.signs_of_tracing, index))) return ask(torch_.is_traced);
    }
    return false;
  }

  ks_status choose_dtype() {
    Object* const wanted = frame_.value(function_.dtype_at);
    if (is_none(wanted)) return KS_OK;
    Object* const code = py.PyDict_GetItem(torch_.codes, wanted);
    if (code == nullptr || !is_missing(function_.parameters[function_.params])) return kUnusual;
    packed_.wanted = py.PyLong_AsLongLong(code);
    return KS_OK;
  }

  ks_status allocate_outputs() {
    auto* output = static_cast<ks_output*>(alloca(function_.count * sizeof(ks_output)));
    packed_.action = Packed::kDescribeOutputs;
    packed_.outputs = output;
    KS_TRY(frame_.run(packed_));
    for (int index = 0; index < function_.count; ++index) {
      const Parameter& parameter = function_.parameters[index];
      if (is_missing(parameter)) {
        ks_tensor view;
        KS_TRY(allocate(*output, frame_.kept[index], view));
        KS_TRY(frame_.place(index, view));
      }
      output += parameter.is_output;
    }
    return KS_OK;
  }

  ks_status allocate(const ks_output& output, Object*& tensor, ks_tensor& view) const {
    Object* const dtype =
        py.PyDict_GetItem(torch_.dtypes, Owned(py.PyLong_FromLongLong(output.dtype)));
    if (dtype == nullptr) return kUnusual;
    const Owned shape(py.PyTuple_New(output.ndim)), strides(py.PyTuple_New(output.ndim));
    if (shape.get() == nullptr || strides.get() == nullptr) return kRaised;
    std::int64_t stride = 1;
    for (int axis = output.ndim - 1; axis >= 0; --axis) {
      const std::int64_t extent = output.shape[axis];
      py.PyTuple_SetItem(shape, axis, py.PyLong_FromLongLong(extent));
      py.PyTuple_SetItem(strides, axis, py.PyLong_FromLongLong(stride));
      if (extent > 1 && __builtin_mul_overflow(stride, extent, &stride)) return kUnusual;
    }
    tensor = py.PyObject_CallFunctionObjArgs(torch_.empty_strided, shape.get(), strides.get(),
                                             dtype, nullptr);
    // The module allocates again, and so raises what PyTorch's own functions would.
    if (tensor == nullptr) return py.PyErr_Clear(), kUnusual;
    return describe(tensor, view) ? KS_OK : kUnusual;
  }

  ks_status launch() {
    if (torch_.api->current_stream(KS_DEVICE_CUDA, device_, &packed_.stream) != 0) return kRaised;
    Object* scratch = nullptr;
    const ks_status status = find_workspace(scratch);
    // PyTorch reuses the memory only in the order of this stream.
    const Owned workspace(scratch);
    KS_TRY(status);
    packed_.action = Packed::kLaunch;
    return frame_.run_without_lock(packed_);
  }

  ks_status find_workspace(Object*& scratch) {
    if (function_.count > function_.c_count) {
      const Slot& given = frame_.slots[function_.c_count];
      packed_.workspace = given.tensor.data;
      packed_.workspace_bytes = given.count * size_of(given.tensor.dtype);
      if (given.passes != Slot::kNull) return KS_OK;
    }
    if (!function_.has_workspace) return KS_OK;
    packed_.action = Packed::kSizeWorkspace;
    KS_TRY(frame_.run(packed_));
    if (packed_.workspace_bytes == 0) return KS_OK;
    ks_tensor view;
    const auto bytes = static_cast<std::int64_t>(packed_.workspace_bytes);
    KS_TRY(allocate({KS_U8, 1, {bytes}, {}}, scratch, view));
    packed_.workspace = view.data;
    return KS_OK;
  }

  // Backward then raises, instead of using values that were overwritten.
  ks_status raise_versions() const {
    for (int index = 0; index < function_.count; ++index) {
      const Parameter& parameter = function_.parameters[index];
      const bool is_given = frame_.slots[index].passes != Slot::kNull && !frame_.kept[index];
      if (!parameter.is_written || !is_given) continue;
      const Owned tensors(py.PyTuple_Pack(1, frame_.value(parameter.at)));
      if (tensors.get() == nullptr) return kRaised;
      const Owned done(
          py.PyObject_CallFunctionObjArgs(torch_.increment_version, tensors.get(), nullptr));
      if (done.get() == nullptr) return kRaised;
    }
    return KS_OK;
  }

  Frame& frame_;
  const Function& function_;
  const Torch& torch_;
  Packed packed_{};
  int device_ = 0;
  bool has_missing_output_ = false;
};

}  // namespace
}  // namespace ks::python
