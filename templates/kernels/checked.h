// Evaluates a spec's expressions at run time as the planner does, in checked 64-bit integers and
// doubles.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace ks {

// An operation that fails records why and gives a harmless value, so that the caller can evaluate
// whole expressions and then look at `fault` once. Only the first fault is kept.
//
// An operand is a double, or an integer that fits std::int64_t. If either operand is a double, the
// other is converted to one.
struct Math {
  enum Fault { kNone, kOverflow, kDivisionByZero, kShift, kNotANumber, kNoArm };

  using Int = std::int64_t;
  template <class A, class B>
  static constexpr bool kWhole = std::is_integral_v<A> && std::is_integral_v<B>;
  template <class A, class B = A>
  using Common = std::conditional_t<kWhole<A, B>, Int, double>;

  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

  Fault fault = kNone;

  // Gives the end of a message's sentence, whose subject is the expression.
  const char* cause() const {
    switch (fault) {
      case kOverflow:
        return "overflows 64 bits";
      case kDivisionByZero:
        return "divides by zero";
      case kShift:
        return "shifts by a count outside 0 to 63";
      case kNotANumber:
        return "is not a number";
      case kNoArm:
        return "has no arm for the value";
      case kNone:
        break;
    }
    return "has no fault";
  }

  // These four functions convert the value of a spec's cpp("..."), which may have any type.
  template <class T>
  auto number(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return number(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_floating_point_v<decltype(+value)>) {
      return static_cast<double>(+value);
    } else {
      static_assert(std::is_integral_v<decltype(+value)>,
                    "this cpp(...) must give a number, a bool or an enum");
      Int result;
      return __builtin_add_overflow(+value, 0, &result) ? fail(kOverflow) : result;
    }
  }

  template <class T>
  Int integer(const T& value) {
    static_assert(std::is_same_v<decltype(number(value)), Int>,
                  "an integer is needed here, but a cpp(...) gives a float");
    return number(value);
  }

  template <class T>
  double real(const T& value) {
    return static_cast<double>(number(value));
  }

  template <class T>
  bool truth(const T& value) const {
    const std::decay_t<const T> decayed = value;
    return static_cast<bool>(decayed);
  }

  template <class A, class B>
  Common<A, B> add(A a, B b) {
    return sum(Common<A, B>(a), Common<A, B>(b));
  }

  template <class A, class B>
  Common<A, B> sub(A a, B b) {
    return difference(Common<A, B>(a), Common<A, B>(b));
  }

  template <class A, class B>
  Common<A, B> mul(A a, B b) {
    return product(Common<A, B>(a), Common<A, B>(b));
  }

  template <class A, class B>
  Common<A, B> div(A a, B b) {
    if (b == 0) return fail<Common<A, B>>(kDivisionByZero);
    return quotient(Common<A, B>(a), Common<A, B>(b));
  }

  template <class A, class B>
  Common<A, B> rem(A a, B b) {
    if (b == 0) return fail<Common<A, B>>(kDivisionByZero);
    return remainder(Common<A, B>(a), Common<A, B>(b));
  }

  template <class A>
  Common<A> neg(A a) {
    if constexpr (std::is_integral_v<A>) {
      return sub(0, a);
    } else {
      return -a;
    }
  }

  Int ceil_div(Int a, Int b) {
    const Int left_over = rem(a, b);
    return div(a, b) + (left_over != 0 && (left_over < 0) == (b < 0));
  }

  Int shl(Int a, Int count) {
    if (count < 0 || count > 63) return fail(kShift);
    const auto shifted = static_cast<Int>(static_cast<std::uint64_t>(a) << count);
    return shifted >> count == a ? shifted : fail(kOverflow);
  }

  Int shr(Int a, Int count) { return count < 0 || count > 63 ? fail(kShift) : a >> count; }

  template <class A, class B>
  bool eq(A a, B b) const {
    return Common<A, B>(a) == Common<A, B>(b);
  }

  template <class A, class B>
  bool ne(A a, B b) const {
    return !eq(a, b);
  }

  // A NaN has no order, so comparing one is a fault.
  template <class A, class B>
  bool lt(A a, B b) {
    if constexpr (!kWhole<A, B>) {
      if (__builtin_isunordered(double(a), double(b))) return fail<bool>(kNotANumber);
    }
    return Common<A, B>(a) < Common<A, B>(b);
  }

  template <class A, class B>
  bool le(A a, B b) {
    return !lt(b, a);
  }

  template <class A, class B>
  bool gt(A a, B b) {
    return lt(b, a);
  }

  template <class A, class B>
  bool ge(A a, B b) {
    return !lt(a, b);
  }

  template <class A, class B>
  Common<A, B> min(A a, B b) {
    return lt(b, a) ? Common<A, B>(b) : Common<A, B>(a);
  }

  template <class A, class B>
  Common<A, B> max(A a, B b) {
    return lt(a, b) ? Common<A, B>(b) : Common<A, B>(a);
  }

  // These are `&` and `|` of bools. As functions they evaluate both sides, so a fault in either
  // counts.
  bool both(bool a, bool b) const { return a && b; }
  bool either(bool a, bool b) const { return a || b; }

  template <class T = Int>
  T no_arm() {
    return fail<T>(kNoArm);
  }

 private:
  template <class T = Int>
  T fail(Fault why) {
    if (fault == kNone) fault = why;
    return T{};
  }

  Int sum(Int a, Int b) { return __builtin_add_overflow(a, b, &a) ? fail(kOverflow) : a; }
  Int difference(Int a, Int b) { return __builtin_sub_overflow(a, b, &a) ? fail(kOverflow) : a; }
  Int product(Int a, Int b) { return __builtin_mul_overflow(a, b, &a) ? fail(kOverflow) : a; }
  // Dividing the least integer by -1 traps, and so does taking that remainder.
  Int quotient(Int a, Int b) { return b == -1 ? difference(Int{0}, a) : a / b; }
  Int remainder(Int a, Int b) { return b == -1 ? 0 : a % b; }

  double sum(double a, double b) { return checked(a + b, a, b); }
  double difference(double a, double b) { return checked(a - b, a, b); }
  double product(double a, double b) { return checked(a * b, a, b); }
  double quotient(double a, double b) { return checked(a / b, a, b); }

  // This is long division, in which every step is exact. fmod would make each program link libm.
  double remainder(double a, double b) {
    if (!__builtin_isfinite(a) || __builtin_isnan(b)) return fail<double>(kNotANumber);
    const double divisor = __builtin_fabs(b);
    double rest = __builtin_fabs(a);
    double step = divisor;
    while (step * 2 <= rest) step *= 2;
    for (; rest >= divisor; step /= 2) {
      if (rest >= step) rest -= step;
    }
    return __builtin_copysign(rest, a);
  }

  double checked(double result, double a, double b) {
    if (__builtin_isnan(result)) return fail<double>(kNotANumber);
    const bool overflowed =
        __builtin_isinf(result) && __builtin_isfinite(a) && __builtin_isfinite(b);
    return overflowed ? fail<double>(kOverflow) : result;
  }
};

}  // namespace ks
