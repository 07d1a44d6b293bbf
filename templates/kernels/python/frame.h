// Converts a call's Python values into slots, as the function's signature says.
#pragma once

#include <cstring>

#include "../tensor.h"
#include "signature.h"
#include "slots.h"

namespace ks::python {
namespace {

// These two statuses never leave the binding.
constexpr ks_status kRaised = -1;   // A Python exception is set.
constexpr ks_status kUnusual = -2;  // The module must prepare this call.

template <typename Value>
void store(Slot& slot, Value value, Slot::Passes passes = Slot::kBytes) {
  std::memcpy(slot.bytes, &value, sizeof value);
  slot.passes = passes;
}

bool holds_integer(ks_dtype dtype, std::int64_t value) {
  const int bits = bits_of(dtype);
  if (is_signed(dtype)) return value >> (bits - 1) == value >> 63;
  return (dtype & 0xFF) == (KS_U8 & 0xFF) && value >= 0 && value >> (bits - 1) <= 1;
}

// Stores the numbers that need no thought. The module rounds or refuses the rest.
bool store_plain_number(Slot& slot, Object* value, ks_dtype dtype) {
  const Object* const type = type_of(value);
  if (type == py.PyFloat_Type && (dtype == KS_F32 || dtype == KS_F64)) {
    const double number = py.PyFloat_AsDouble(value);
    if (dtype == KS_F64) return store(slot, number), true;
    return __builtin_fabs(number) <= 3e38 && (store(slot, static_cast<float>(number)), true);
  }
  if (is_bool(value)) return dtype == KS_BOOL && (store(slot, is_true(value)), true);
  if (type != py.PyLong_Type) return false;
  int overflow = 0;
  const std::int64_t number = py.PyLong_AsLongLongAndOverflow(value, &overflow);
  // The host is little-endian, so the low bytes are the narrower integer.
  return overflow == 0 && holds_integer(dtype, number) && (store(slot, number), true);
}

// Describes a host scalar in the widest dtype of its kind.
bool store_host_scalar(Slot& slot, Object* value, bool is_prepared) {
  ks_dtype dtype = type_of(value) == py.PyFloat_Type ? KS_F64 : is_bool(value) ? KS_BOOL : KS_I64;
  if (type_of(value) == py.PyComplex_Type) {
    struct Complex {
      double real, imaginary;
    };
    store(slot, Complex{py.PyComplex_RealAsDouble(value), py.PyComplex_ImagAsDouble(value)});
    dtype = KS_CF64;
  } else if (!store_plain_number(slot, value, dtype)) {
    // The module has checked that an integer which is too large for i64 fits u64.
    if (!is_prepared) return false;
    store(slot, py.PyLong_AsUnsignedLongLongMask(value));
    dtype = KS_U64;
  }
  slot.tensor = ks_scalar(nullptr, dtype);
  slot.passes = Slot::kTensor;
  return true;
}

class Frame {
 public:
  // `slots` and `kept` have room for every parameter.
  Frame(const Function& function, Object* values, Slot* slots, Object** kept)
      : function(function), values(values), slots(slots), kept(kept) {
    std::memset(slots, 0, function.count * sizeof *slots);
    std::memset(kept, 0, function.count * sizeof *kept);
  }

  ~Frame() {
    for (int index = 0; index < function.count; ++index) py.Py_DecRef(kept[index]);
  }

  Object* value(int at) const {
    return at < 0 ? py._Py_NoneStruct : py.PyTuple_GetItem(values, at);
  }

  ks_status run(Packed& packed) const {
    return python::run({function.packed, slots, function.params, function.c_count}, packed);
  }

  // A launch may wait for the GPU, so other Python threads must be able to run meanwhile.
  ks_status run_without_lock(Packed& packed) const {
    void* const thread = py.PyEval_SaveThread();
    const ks_status status = run(packed);
    py.PyEval_RestoreThread(thread);
    return status;
  }

  ks_status place(int index, const ks_tensor& view) {
    const Parameter& parameter = function.parameters[index];
    Slot& slot = slots[index];
    slot.tensor = ks_view(static_cast<char*>(view.data) + view.byte_offset, view.dtype,
                          view.device_id, view.ndim, nullptr, nullptr);
    const bool is_buffer = parameter.kind == Parameter::kBuffer;
    slot.passes = is_buffer ? Slot::kData : Slot::kTensor;
    if (first == nullptr || (is_first_written && !is_buffer && !parameter.is_written)) {
      first = &slot, first_name = parameter.name, is_first_written = parameter.is_written;
    }
    if (is_buffer) KS_TRY(count_elements(parameter.name, view, &slot.count));
    if (is_buffer && parameter.rank == 0) return KS_OK;
    if (view.ndim > kMaxRank) {
      return fail(KS_INVALID_SHAPE, "`%s` has %d dimensions; the limit is %d", parameter.name,
                  view.ndim, kMaxRank);
    }
    slot.has_shape = true;
    slot.has_strides = view.strides != nullptr;
    for (int axis = 0; axis < view.ndim; ++axis) {
      slot.shape[axis] = view.shape[axis];
      if (slot.has_strides) slot.strides[axis] = view.strides[axis];
    }
    return KS_OK;
  }

  // Converts all but the tensors and the buffers, which must have been placed.
  ks_status convert_others() {
    for (int index = 0; index < function.c_count; ++index) KS_TRY(convert(index));
    for (int index = function.params; index < function.c_count; ++index) infer_dtype(index);
    bool needs_instance = false;
    for (int index = 0; index < function.c_count; ++index) {
      const Parameter& parameter = function.parameters[index];
      Slot& slot = slots[index];
      if (index < function.params && slot.passes == Slot::kNull) {
        return fail(KS_INVALID_DTYPE, "no tensor shows what `%s` is; pass `%s=`", parameter.name,
                    parameter.name);
      }
      if (!lacks_dtype(index)) continue;
      ks_dtype dtype = parameter.dtype;
      if (parameter.source >= 0) std::memcpy(&dtype, slots[parameter.source].bytes, sizeof dtype);
      // A dtype below a byte has no instance, which the library then says.
      slot.tensor.dtype = bits_of(dtype) >= 8 ? dtype : 0;
      needs_instance |= slot.tensor.dtype == 0;
    }
    Packed sizing{};
    sizing.action = Packed::kSizeWorkspace;
    if (needs_instance) KS_TRY(run(sizing));
    for (int index = function.params; index < function.c_count; ++index) {
      if (function.parameters[index].kind != Parameter::kScalar) continue;
      KS_TRY(convert_number(index, slots[index].tensor.dtype));
      slots[index].passes = Slot::kPointerToBytes;
    }
    return KS_OK;
  }

  const Function& function;
  Object* const values;
  Slot* const slots;
  Object** const kept;
  // This is a family's first input on a GPU, or a template's first buffer.
  const Slot* first = nullptr;
  const char* first_name = nullptr;

 private:
  ks_status count_elements(const char* name, const ks_tensor& view, std::int64_t* count) const {
    if (view.device_id != first->tensor.device_id) {
      return fail(KS_INVALID_DEVICE, "`%s` is on device %d, but `%s` is on device %d", name,
                  view.device_id, first_name, first->tensor.device_id);
    }
    bool has_gaps = false;
    std::uint64_t product = 1;
    for (int axis = view.ndim - 1; axis >= 0; product *= view.shape[axis--]) {
      has_gaps |= view.strides != nullptr && view.shape[axis] != 1 &&
                  static_cast<std::uint64_t>(view.strides[axis]) != product;
    }
    *count = product;
    if (!has_gaps || product == 0) return KS_OK;
    return fail(KS_INVALID_SHAPE, "`%s` is not contiguous; pass a contiguous copy", name);
  }

  bool lacks_dtype(int index) const {
    const Parameter::Kind kind = function.parameters[index].kind;
    return kind == Parameter::kScalar ||
           (kind == Parameter::kBuffer && slots[index].passes == Slot::kNull);
  }

  void infer_dtype(int index) {
    const Parameter& buffer = function.parameters[index];
    const bool shows = buffer.kind == Parameter::kBuffer && buffer.source >= 0 &&
                       slots[index].passes != Slot::kNull;
    if (shows && slots[buffer.source].passes == Slot::kNull) {
      store(slots[buffer.source], ks_dtype{slots[index].tensor.dtype});
    }
  }

  ks_status convert(int index) {
    const Parameter& parameter = function.parameters[index];
    Slot& slot = slots[index];
    const ks_dtype first_dtype = first != nullptr ? first->tensor.dtype : 0;
    switch (parameter.kind) {
      case Parameter::kConstant:
        return store(slot, parameter.number), KS_OK;
      case Parameter::kChoice:
        if (Object* code = py.PyDict_GetItem(parameter.known, value(parameter.at))) {
          if (!is_none(code)) store(slot, py.PyLong_AsLongLong(code));
          return KS_OK;
        }
        return convert_in_python(index, first_dtype, Slot::kBytes);
      case Parameter::kValue:
        return convert_number(index, parameter.dtype);
      case Parameter::kExtent:
        return read_extent(parameter, slot);
      case Parameter::kFlags: {
        std::int32_t bits = 0;
        for (int bit = 0; bit < parameter.count; ++bit) {
          const Object* const flag = value(parameter.at + bit);
          if (!is_bool(flag)) return convert_in_python(index, 0, Slot::kBytes);
          bits |= is_true(flag) << bit;
        }
        return store(slot, bits), KS_OK;
      }
      case Parameter::kEncoded:
        return convert_in_python(index, first_dtype, Slot::kPointerToBytes);
      case Parameter::kStruct:
        return convert_in_python(index, 0, Slot::kData);
      default:
        return KS_OK;
    }
  }

  ks_status read_extent(const Parameter& integer, Slot& slot) const {
    const Parameter& buffer = function.parameters[integer.source];
    const Slot& given = slots[integer.source];
    if (given.tensor.ndim != buffer.rank) {
      return fail(KS_INVALID_SHAPE, "`%s` has rank %d, but it must have rank %d", buffer.name,
                  given.tensor.ndim, buffer.rank);
    }
    const long long extent = given.shape[integer.number];
    if (holds_integer(integer.dtype, extent)) return store(slot, extent), KS_OK;
    return fail(KS_INVALID_SHAPE, "`%s` has the extent %lld, which `%s` is too narrow for",
                buffer.name, extent, integer.name);
  }

  ks_status convert_number(int index, ks_dtype dtype) {
    if (store_plain_number(slots[index], value(function.parameters[index].at), dtype)) return KS_OK;
    return convert_in_python(index, dtype, Slot::kBytes);
  }

  [[gnu::noinline]] ks_status convert_in_python(int index, ks_dtype dtype, Slot::Passes passes) {
    const Parameter& parameter = function.parameters[index];
    Slot& slot = slots[index];
    const int at = parameter.at, rank = first != nullptr ? first->tensor.ndim : 0;
    const Owned given(parameter.count > 1 ? py.PyTuple_GetSlice(values, at, at + parameter.count)
                                          : new_reference(value(at)));
    Object* const result = kept[index] =
        py.PyObject_CallFunction(parameter.convert, "Oii", given.get(), dtype, rank);
    if (result == nullptr) return kRaised;
    if (is_none(result)) return KS_OK;
    slot.passes = passes;
    if (passes == Slot::kData) {
      slot.tensor.data = py.PyLong_AsVoidPtr(py.PyTuple_GetItem(result, 0));
      slot.count = py.PyLong_AsLongLong(py.PyTuple_GetItem(result, 1));
      return KS_OK;
    }
    const std::size_t bytes = py.PyBytes_Size(result);
    if (bytes > sizeof slot.bytes) {
      return fail(KS_INVALID_ARGUMENT, "`%s` does not fit a slot", parameter.name);
    }
    std::memcpy(slot.bytes, py.PyBytes_AsString(result), bytes);
    return KS_OK;
  }

  bool is_first_written = false;
};

}  // namespace
}  // namespace ks::python
