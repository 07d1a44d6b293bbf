// Calls a user's host launcher with arguments that come as addresses.
#pragma once

#include <cstring>
#include <utility>

#include "arguments.h"
#include "dispatch.h"
#include "guarded.h"

namespace ks {

// Holds one argument for the length of the call.
template <typename Parameter, typename Given>
struct Passed {
  // The caller's scalar need not be aligned, so it is copied as bytes.
  Passed(const void* address, ks_stream) {
    std::memcpy(static_cast<void*>(&value), address, sizeof value);
  }
  Parameter get() { return static_cast<Parameter>(value); }
  Bare<Parameter> value;
};

// The caller's struct is const, so a launcher that could change it gets a copy.
template <typename Parameter, typename Type>
struct Passed<Parameter, HostStruct<Type>> {
  Passed(const void* address, ks_stream) : value(*static_cast<const Type*>(address)) {}
  Parameter get() {
    if constexpr (std::is_pointer_v<Bare<Parameter>>) {
      return &value;
    } else {
      return static_cast<Parameter>(value);
    }
  }
  using Target = std::remove_pointer_t<std::remove_reference_t<Parameter>>;
  std::conditional_t<std::is_const_v<Target>, const Type&, Bare<Type>> value;
};

template <typename Parameter>
struct Passed<Parameter, WorkspaceBytes> {
  Passed(const void* address, ks_stream)
      : bytes(static_cast<std::size_t*>(const_cast<void*>(address))) {}
  std::size_t& get() { return *bytes; }
  std::size_t* bytes;
};

template <typename Parameter>
struct Passed<Parameter, Stream> {
  Passed(const void*, ks_stream stream) : stream(stream) {}
  ks_stream get() { return stream; }
  ks_stream stream;
};

template <auto Function, typename... Given, typename... Parameters, std::size_t... Indices>
ks_status call_with(List<Given...>, List<Parameters...>, std::index_sequence<Indices...>,
                    const void* const* arguments, ks_stream stream) {
  using Result = std::invoke_result_t<decltype(Function), Parameters...>;
  static_assert(std::is_void_v<Result> || std::is_same_v<Result, cudaError_t>,
                "a `host` launcher must return void or cudaError_t");
  if constexpr (std::is_same_v<Result, cudaError_t>) {
    const cudaError_t error =
        Function(Passed<Parameters, Given>(arguments[Indices], stream).get()...);
    return error == cudaSuccess ? KS_OK : cuda_failure("the launcher", error);
  } else {
    Function(Passed<Parameters, Given>(arguments[Indices], stream).get()...);
    return KS_OK;
  }
}

// `arguments` has an element for each of `Given`. The element for the stream is not read.
template <auto Function, typename... Given>
ks_status launcher([[maybe_unused]] const void* const* arguments,
                   [[maybe_unused]] ks_stream stream) {
  using Check = Match<std::remove_pointer_t<decltype(Function)>, Given...>;
  // A mismatch has its own static_assert, which the errors from compiling the call would only bury.
  if constexpr (Check::all()) {
    return guarded([&] {
      return call_with<Function>(List<Given...>{}, typename Check::Parameters{},
                                 std::index_sequence_for<Given...>{}, arguments, stream);
    });
  } else {
    return KS_INVALID_ARGUMENT;
  }
}

}  // namespace ks
