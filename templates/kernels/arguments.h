// Decides at compile time whether a function takes what a spec's `args` declare.
//
// A spec passes a value as `T`, a buffer as `const T*` or `T*`, and the rest as the tags below.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "instance.h"

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace cutlass {
struct half_t;
struct bfloat16_t;
struct float_e4m3_t;
struct float_e5m2_t;
}  // namespace cutlass

namespace ks {

template <typename Type>
struct Struct {};
// This tags a struct that is passed to a host launcher, which may also take it by pointer.
template <typename Type>
struct HostStruct {};
// This tags a struct that a host launcher changes where it lies.
template <typename Type>
struct MutableStruct {};
struct Workspace {};
struct WorkspaceBytes {};
struct Stream {};
// This tag ends the arguments of a launcher that may take the stream last, or take none.
struct LastStream {};

template <typename... Types>
struct List {
  static constexpr std::size_t kSize = sizeof...(Types);
};

template <typename Result, typename... Parameters>
List<Parameters...> parameters_of(Result (*)(Parameters...));

template <typename Type>
using Bare = std::remove_cv_t<std::remove_reference_t<Type>>;

// Maps types that have the same bits and meaning, such as `long` and `long long`, to one type.
template <typename Type, typename = void>
struct Canonical {
  using Is = Type;
};
template <typename Type>
struct Canonical<Type, std::enable_if_t<std::is_integral_v<Type> && !std::is_same_v<Type, bool>>> {
  using Is = List<char[sizeof(Type)], std::bool_constant<std::is_signed_v<Type>>>;
};
template <typename Type>
struct Canonical<Type, std::enable_if_t<std::is_enum_v<Type>>>
    : Canonical<std::underlying_type_t<Type>> {};
template <>
struct Canonical<cutlass::half_t> : Canonical<__half> {};
template <>
struct Canonical<cutlass::bfloat16_t> : Canonical<__nv_bfloat16> {};
template <>
struct Canonical<cutlass::float_e4m3_t> : Canonical<__nv_fp8_e4m3> {};
template <>
struct Canonical<cutlass::float_e5m2_t> : Canonical<__nv_fp8_e5m2> {};

template <typename One, typename Other>
constexpr bool kAlike =
    std::is_same_v<typename Canonical<Bare<One>>::Is, typename Canonical<Bare<Other>>::Is>;

template <typename Parameter>
constexpr bool kWritesBack =
    std::is_lvalue_reference_v<Parameter> && !std::is_const_v<std::remove_reference_t<Parameter>>;

template <typename Parameter>
using Pointee = std::remove_pointer_t<Bare<Parameter>>;

template <typename Parameter>
constexpr bool kIsPointer = std::is_pointer_v<Bare<Parameter>> && !kWritesBack<Parameter>;

template <typename Parameter, typename Given>
struct Takes : std::bool_constant<kAlike<Parameter, Given> && !kWritesBack<Parameter>> {};

// Detects vector types such as `float4` and `__half2`, by their members `x` and `y`.
template <typename Vector, typename Element, typename = void>
constexpr bool kIsVectorOf = false;
template <typename Vector, typename Element>
constexpr bool kIsVectorOf<Vector, Element, std::void_t<decltype(Vector::x), decltype(Vector::y)>> =
    kAlike<decltype(Vector::x), Element> && kAlike<decltype(Vector::y), Element>;

// Says whether a pointer to `Target` may be given a buffer of `Element`. A buffer of bytes may
// stand for any struct.
template <typename Target, typename Element>
constexpr bool kHolds =
    std::is_void_v<Target> || kAlike<Target, Element> || kIsVectorOf<Bare<Target>, Element> ||
    (std::is_class_v<Target> && std::is_same_v<Bare<Element>, unsigned char>);

template <typename Parameter, typename Element>
struct Takes<Parameter, Element*>
    : std::bool_constant<kIsPointer<Parameter> && kHolds<Pointee<Parameter>, Element> &&
                         (std::is_const_v<Pointee<Parameter>> || !std::is_const_v<Element>)> {};

template <typename Parameter, typename Type>
struct Takes<Parameter, Struct<Type>> : std::is_same<Bare<Parameter>, Bare<Type>> {};

template <typename Parameter, typename Type>
struct Takes<Parameter, HostStruct<Type>> : std::is_same<Bare<Pointee<Parameter>>, Bare<Type>> {};

template <typename Parameter, typename Type>
struct Takes<Parameter, MutableStruct<Type>>
    : std::disjunction<std::is_same<Parameter, Type&>, std::is_same<Parameter, Type*>> {};

template <typename Parameter>
struct Takes<Parameter, Workspace> : std::bool_constant<kIsPointer<Parameter>> {};

template <typename Parameter>
struct Takes<Parameter, WorkspaceBytes> : std::is_same<Parameter, std::size_t&> {};

template <typename Parameter>
struct Takes<Parameter, Stream> : std::is_convertible<CUstream_st*, Parameter> {};

template <typename Parameter>
struct Takes<Parameter, LastStream> : Takes<Parameter, Stream> {};

template <typename Type>
struct Tag {
  using Is = Type;
};

template <typename... Types>
using Last = typename decltype((Tag<void>{}, ..., Tag<Types>{}))::Is;

// Says whether a launcher has a parameter for each argument but `LastStream`. One that ends in a
// stream lacks another parameter, which is a mistake.
template <typename... Parameters, typename... Given>
constexpr bool lacks_stream(List<Parameters...>, List<Given...>) {
  return sizeof...(Parameters) + 1 == sizeof...(Given) &&
         std::is_same_v<Last<Given...>, LastStream> &&
         !std::is_same_v<Bare<Last<Parameters...>>, CUstream_st*>;
}

template <typename... Parameters, typename... Given>
constexpr bool takes_at([[maybe_unused]] std::size_t index, List<Parameters...>, List<Given...>) {
  if constexpr (sizeof...(Parameters) == sizeof...(Given)) {
    constexpr bool kTaken[] = {Takes<Parameters, Given>::value..., true};
    return kTaken[index];
  } else if constexpr (lacks_stream(List<Parameters...>{}, List<Given...>{})) {
    return takes_at(index, List<Parameters..., CUstream_st*>{}, List<Given...>{});
  } else {
    // A wrong number of arguments is reported on its own, so no argument is blamed as well.
    return true;
  }
}

template <typename Function, typename... Given>
struct Match {
  using Parameters = decltype(parameters_of(static_cast<Function*>(nullptr)));
  static constexpr bool kLacksStream = lacks_stream(Parameters{}, List<Given...>{});
  static constexpr bool kCount = Parameters::kSize + kLacksStream == sizeof...(Given);

  static constexpr bool at(std::size_t index) {
    return takes_at(index, Parameters{}, List<Given...>{});
  }

  static constexpr bool all() {
    for (std::size_t index = 0; index != sizeof...(Given); ++index) {
      if (!at(index)) return false;
    }
    return kCount;
  }
};

// An incomplete struct has no known alignment, so it asks for none.
template <typename Target, typename = void>
constexpr std::uint32_t kAlignmentOf = 1;
template <typename Target>
constexpr std::uint32_t kAlignmentOf<Target, std::enable_if_t<sizeof(Target) != 0>> =
    alignof(Target);

// nvcc only warns about `sizeof` of `void` or of a function, where substitution should fail, so
// `kAlignmentOf` must not see those types.
template <typename Target, typename Other>
using ObjectOr = std::conditional_t<std::is_object_v<Target>, Target, Other>;

// As a variable template, one list is shared by all the instances of a unit that need the same
// alignments.
template <std::uint32_t... kEach>
constexpr std::uint32_t kAlignmentList[] = {kEach..., 0};

template <typename... Parameters>
constexpr const std::uint32_t* alignments_in(List<Parameters...>) {
  return kAlignmentList<kAlignmentOf<ObjectOr<Pointee<Parameters>, char>>...>;
}

// This is the value of `Instance::alignments` for a function.
template <typename Function>
constexpr const std::uint32_t* kAlignments = alignments_in(typename Match<Function>::Parameters{});

}  // namespace ks
