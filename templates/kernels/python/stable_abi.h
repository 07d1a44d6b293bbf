// The functions of Python's stable ABI that the binding calls, as of Python 3.10.
//
// They are looked up when a module loads the library. So a build needs no Python headers, and a C
// program can link the library without libpython.
#pragma once

#include <dlfcn.h>

#include <cstddef>

namespace ks::python {

struct Object;
using Size = std::ptrdiff_t;

// This is PyMethodDef.
struct Method {
  const char* name;
  Object* (*function)(Object* self, Object* arguments);
  int flags;
  const char* doc;
};

constexpr int kTakesTuple = 1, kTakesOne = 8;

#define KS_PYTHON_FUNCTIONS(X)                                   \
  X(int, PyArg_ParseTuple, Object*, const char*, ...)            \
  X(char*, PyBytes_AsString, Object*)                            \
  X(Object*, PyBytes_FromStringAndSize, const char*, Size)       \
  X(Size, PyBytes_Size, Object*)                                 \
  X(Object*, PyCFunction_NewEx, const Method*, Object*, Object*) \
  X(double, PyComplex_ImagAsDouble, Object*)                     \
  X(double, PyComplex_RealAsDouble, Object*)                     \
  X(Object*, PyDict_GetItem, Object*, Object*)                   \
  X(void, PyErr_Clear)                                           \
  X(Object*, PyErr_Occurred)                                     \
  X(void, PyEval_RestoreThread, void*)                           \
  X(void*, PyEval_SaveThread)                                    \
  X(double, PyFloat_AsDouble, Object*)                           \
  X(long long, PyLong_AsLongLong, Object*)                       \
  X(long long, PyLong_AsLongLongAndOverflow, Object*, int*)      \
  X(unsigned long long, PyLong_AsUnsignedLongLongMask, Object*)  \
  X(void*, PyLong_AsVoidPtr, Object*)                            \
  X(Object*, PyLong_FromLongLong, long long)                     \
  X(Object*, PyObject_CallFunction, Object*, const char*, ...)   \
  X(Object*, PyObject_CallFunctionObjArgs, Object*, ...)         \
  X(Object*, PyObject_CallNoArgs, Object*)                       \
  X(Object*, PyObject_GetAttr, Object*, Object*)                 \
  X(int, PyObject_HasAttr, Object*, Object*)                     \
  X(int, PyObject_IsTrue, Object*)                               \
  X(Object*, PyObject_Type, Object*)                             \
  X(Object*, PyTuple_GetItem, Object*, Size)                     \
  X(Object*, PyTuple_GetSlice, Object*, Size, Size)              \
  X(Object*, PyTuple_New, Size)                                  \
  X(Object*, PyTuple_Pack, Size, ...)                            \
  X(int, PyTuple_SetItem, Object*, Size, Object*)                \
  X(Size, PyTuple_Size, Object*)                                 \
  X(Object*, Py_BuildValue, const char*, ...)                    \
  X(void, Py_DecRef, Object*)                                    \
  X(void, Py_IncRef, Object*)

#define KS_PYTHON_OBJECTS(X)  \
  X(PyComplex_Type)           \
  X(PyFloat_Type)             \
  X(PyLong_Type)              \
  X(PyTuple_Type)             \
  X(_Py_FalseStruct)          \
  X(_Py_NoneStruct)           \
  X(_Py_NotImplementedStruct) \
  X(_Py_TrueStruct)

namespace {

struct Api {
#define KS_FUNCTION(Result, name, ...) Result (*name)(__VA_ARGS__);
#define KS_OBJECT(name) Object* name;
  KS_PYTHON_FUNCTIONS(KS_FUNCTION)
  KS_PYTHON_OBJECTS(KS_OBJECT)
#undef KS_FUNCTION
#undef KS_OBJECT
} py;

// Fills in `py`, whose members are all pointers. Returns whether the process has every name.
bool find_python() {
#define KS_FUNCTION(Result, name, ...) #name "\0"
#define KS_OBJECT(name) #name "\0"
  const char* name = KS_PYTHON_FUNCTIONS(KS_FUNCTION) KS_PYTHON_OBJECTS(KS_OBJECT);
#undef KS_FUNCTION
#undef KS_OBJECT
  for (char* member = reinterpret_cast<char*>(&py); *name != '\0'; member += sizeof(void*)) {
    const void* const address = dlsym(RTLD_DEFAULT, name);
    if (address == nullptr) return false;
    __builtin_memcpy(member, &address, sizeof address);
    name += __builtin_strlen(name) + 1;
  }
  return true;
}

// Owns one reference, or none.
class Owned {
 public:
  explicit Owned(Object* object = nullptr) : object_(object) {}
  Owned(const Owned&) = delete;
  ~Owned() { py.Py_DecRef(object_); }
  operator Object*() const { return object_; }
  Object* get() const { return object_; }

 private:
  Object* object_;
};

bool is_none(const Object* object) { return object == py._Py_NoneStruct; }
bool is_true(const Object* object) { return object == py._Py_TrueStruct; }
bool is_bool(const Object* object) { return is_true(object) || object == py._Py_FalseStruct; }

// The object keeps its type alive.
const Object* type_of(Object* object) { return Owned(py.PyObject_Type(object)).get(); }

Object* new_reference(Object* object) {
  py.Py_IncRef(object);
  return object;
}

}  // namespace
}  // namespace ks::python
