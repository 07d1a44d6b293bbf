// The functions that a Python module calls. Only the shared library has them.
//
// `direct` makes an ordinary call on PyTorch's tensors from start to end. For any other, the module
// locates the tensors and manages the memory, and has `prepared` do each step. Both convert the
// arguments in the same way.
#pragma once

#include "torch_call.h"
#include "xla.h"

namespace ks::python {
namespace {

// This action follows those of `Packed`, and gives the bytes that XLA stores for a call.
constexpr int kStore = Packed::kFindFunction + 1;
// No framework allows a tensor more dimensions.
constexpr int kMostDimensions = 64;

// `self` is a tuple of the table's address, and of the object that keeps the table alive.
const Function& function_of(Object* self) {
  return *static_cast<const Function*>(py.PyLong_AsVoidPtr(py.PyTuple_GetItem(self, 0)));
}

Object* refusal(const Function& function, ks_status status) {
  if (status == kUnusual) return new_reference(py._Py_NotImplementedStruct);
  return status == kRaised ? nullptr : py.PyObject_CallFunction(function.raise, "i", status);
}

Object* direct(Object* self, Object* values) {
  const Function& function = function_of(self);
  auto* const slots = static_cast<Slot*>(alloca(function.count * sizeof(Slot)));
  auto* const kept = static_cast<Object**>(alloca(function.count * sizeof(Object*)));
  Frame frame(function, values, slots, kept);
  TorchCall call(frame);
  const ks_status status = call.run();
  return status == KS_OK ? call.result() : refusal(function, status);
}

// Reads the module's `_View`. Empty strides stand for row-major order.
ks_status place_view(Frame& frame, int index, Object* view) {
  std::int64_t extents[2][kMostDimensions];
  unsigned long long address;
  int device, dtype;
  Object* tuples[2];
  if (!py.PyArg_ParseTuple(view, "KiiOO", &address, &device, &dtype, &tuples[0], &tuples[1])) {
    return kRaised;
  }
  const Size sizes[2] = {py.PyTuple_Size(tuples[0]), py.PyTuple_Size(tuples[1])};
  if (sizes[0] > kMostDimensions) {
    return fail(KS_INVALID_SHAPE, "`%s` has %td dimensions, which is too many",
                frame.function.parameters[index].name, sizes[0]);
  }
  for (int part = 0; part < 2; ++part) {
    for (Size axis = 0; axis < sizes[part] && axis < sizes[0]; ++axis) {
      extents[part][axis] = py.PyLong_AsLongLong(py.PyTuple_GetItem(tuples[part], axis));
    }
  }
  if (py.PyErr_Occurred() != nullptr) return kRaised;
  return frame.place(index, ks_view(reinterpret_cast<void*>(address), dtype, device, sizes[0],
                                    extents[0], sizes[1] == sizes[0] ? extents[1] : nullptr));
}

// Each tensor's value is None, a view, or a number of a built-in type.
ks_status convert_prepared(Frame& frame) {
  for (int index = 0; index < frame.function.count; ++index) {
    const Parameter& parameter = frame.function.parameters[index];
    if (parameter.kind < Parameter::kBuffer) continue;
    Object* const value = frame.value(parameter.at);
    if (type_of(value) == py.PyTuple_Type) {
      KS_TRY(place_view(frame, index, value));
    } else if (!is_none(value)) {
      store_host_scalar(frame.slots[index], value, true);
    }
  }
  return frame.convert_others();
}

// Gives each output's dtype, and the extent and the formula of each of its axes.
Object* describe_outputs(const Frame& frame, Packed& packed) {
  int count = 0;
  for (int index = 0; index < frame.function.count; ++index) {
    count += frame.function.parameters[index].is_output;
  }
  char text[4096];
  packed.outputs = static_cast<ks_output*>(alloca(count * sizeof(ks_output)));
  packed.text = text;
  packed.text_bytes = sizeof text;
  if (const ks_status status = frame.run(packed)) return refusal(frame.function, status);
  const Owned all(py.PyTuple_New(count));
  for (int index = 0; all.get() != nullptr && index < count; ++index) {
    const ks_output& output = packed.outputs[index];
    Object* const axes = py.PyTuple_New(output.ndim);
    for (int axis = 0; axes != nullptr && axis < output.ndim; ++axis) {
      const long long extent = output.shape[axis];
      py.PyTuple_SetItem(axes, axis, py.Py_BuildValue("Ls", extent, output.formulas[axis]));
    }
    py.PyTuple_SetItem(all, index, py.Py_BuildValue("iN", output.dtype, axes));
  }
  return py.PyErr_Occurred() != nullptr ? nullptr : new_reference(all);
}

Object* store_call(const Frame& frame) {
  const Function& function = frame.function;
  const StoredCall call{reinterpret_cast<std::intptr_t>(function.packed) - handler_address(),
                        function.params, function.c_count, function.has_workspace};
  const std::size_t bytes = call.count * sizeof(Slot);
  Object* const stored = py.PyBytes_FromStringAndSize(nullptr, sizeof call + bytes);
  if (stored == nullptr) return nullptr;
  std::memcpy(py.PyBytes_AsString(stored), &call, sizeof call);
  std::memcpy(py.PyBytes_AsString(stored) + sizeof call, frame.slots, bytes);
  return stored;
}

// Takes an action, the values, and optionally the wanted dtype, a stream, a workspace and its size.
Object* prepared(Object* self, Object* arguments) {
  const Function& function = function_of(self);
  Packed packed{};
  int action;
  Object* values;
  if (!py.PyArg_ParseTuple(arguments, "iO|iKKK", &action, &values, &packed.wanted, &packed.stream,
                           &packed.workspace, &packed.workspace_bytes)) {
    return nullptr;
  }
  auto* const slots = static_cast<Slot*>(alloca(function.count * sizeof(Slot)));
  auto* const kept = static_cast<Object**>(alloca(function.count * sizeof(Object*)));
  Frame frame(function, values, slots, kept);
  if (const ks_status status = convert_prepared(frame)) return refusal(function, status);
  if (action == kStore) return store_call(frame);
  packed.action = static_cast<Packed::Action>(action);
  if (action == Packed::kDescribeOutputs) return describe_outputs(frame, packed);
  if (const ks_status status = frame.run_without_lock(packed)) return refusal(function, status);
  const bool is_size = action == Packed::kSizeWorkspace;
  const auto found = reinterpret_cast<std::uintptr_t>(packed.found);
  return py.PyLong_FromLongLong(is_size ? packed.workspace_bytes : found);
}

constexpr Method kDirect{"direct", direct, kTakesOne, nullptr};
constexpr Method kPrepared{"prepared", prepared, kTakesTuple, nullptr};

}  // namespace

// Gives the two functions for the table in `self`, and the address of XLA's handler. It gives null
// if the process lacks Python's stable ABI.
KS_EXPORT Object* ks_bind_python(Object* self) __asm__(KS_LIBRARY "_ks_bind_python");

Object* ks_bind_python(Object* self) {
  if (!find_python()) return nullptr;
  return py.Py_BuildValue("NNL", py.PyCFunction_NewEx(&kDirect, self, nullptr),
                          py.PyCFunction_NewEx(&kPrepared, self, nullptr),
                          static_cast<long long>(handler_address()));
}

}  // namespace ks::python
