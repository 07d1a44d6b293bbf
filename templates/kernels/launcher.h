// Calls a user's host launcher with arguments that come as addresses.
#pragma once

#include <cstring>
#include <utility>

#include "arguments.h"
#include "call.h"

namespace ks {

// A launcher that takes no stream is expected to work on this one.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define KS_DEFAULT_STREAM cudaStreamPerThread
#else
#define KS_DEFAULT_STREAM cudaStreamLegacy
#endif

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

template <typename Parameter, typename Type>
struct Passed<Parameter, MutableStruct<Type>> {
  Passed(const void* address, ks_stream) : value(static_cast<Type*>(const_cast<void*>(address))) {}
  Parameter get() {
    if constexpr (std::is_pointer_v<Parameter>) {
      return value;
    } else {
      return *value;
    }
  }
  Type* value;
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

template <typename Parameter>
struct Passed<Parameter, LastStream> : Passed<Parameter, Stream> {
  using Passed<Parameter, Stream>::Passed;
};

template <std::size_t kIndex, typename First, typename... Rest>
struct At : At<kIndex - 1, Rest...> {};
template <typename First, typename... Rest>
struct At<0, First, Rest...> : Tag<First> {};

template <auto Function, typename... Given, typename... Parameters, std::size_t... Indices>
ks_status call_with(List<Given...>, List<Parameters...>, std::index_sequence<Indices...>,
                    [[maybe_unused]] const void* const* arguments,
                    [[maybe_unused]] ks_stream stream) {
  using Result = std::invoke_result_t<decltype(Function), Parameters...>;
  static_assert(std::is_void_v<Result> || std::is_same_v<Result, cudaError_t>,
                "a `host` launcher must return void or cudaError_t");
  if constexpr (std::is_same_v<Result, cudaError_t>) {
    const cudaError_t error =
        Function(Passed<Parameters, typename At<Indices, Given...>::Is>(arguments[Indices], stream)
                     .get()...);
    return error == cudaSuccess ? KS_OK : cuda_failure("the launcher", error);
  } else {
    Function(Passed<Parameters, typename At<Indices, Given...>::Is>(arguments[Indices], stream)
                 .get()...);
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
    const auto call = [&] {
      return guarded([&] {
        using Parameters = typename Check::Parameters;
        return call_with<Function>(List<Given...>{}, Parameters{},
                                   std::make_index_sequence<Parameters::kSize>{}, arguments,
                                   stream);
      });
    };
    if constexpr (Check::kLacksStream) {
      KS_TRY(order_streams(stream, KS_DEFAULT_STREAM));
      KS_TRY(call());
      return order_streams(KS_DEFAULT_STREAM, stream);
    } else {
      return call();
    }
  } else {
    return KS_INVALID_ARGUMENT;
  }
}

}  // namespace ks
