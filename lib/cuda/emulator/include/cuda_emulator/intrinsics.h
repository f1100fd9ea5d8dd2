#pragma once

#include <math.h>

#include <cmath>
#include <type_traits>

#include "rounding.h"
#include "vector_types.h"

// Arithmetic. A fast intrinsic is the exact function here.

// Plain functions, as in CUDA, so that they win over std::min where both are in scope.
#define CTC_EXTREMES(Result, A, B)                                                                \
  inline Result min(A a, B b) { return (Result)b < (Result)a || a != a ? (Result)b : (Result)a; } \
  inline Result max(A a, B b) { return (Result)b > (Result)a || a != a ? (Result)b : (Result)a; }
#define CTC_EXTREMES_OF_BOTH(Narrow, Wide) \
  CTC_EXTREMES(Narrow, Narrow, Narrow)     \
  CTC_EXTREMES(Wide, Wide, Wide) CTC_EXTREMES(Wide, Narrow, Wide) CTC_EXTREMES(Wide, Wide, Narrow)

CTC_EXTREMES_OF_BOTH(int, unsigned)
CTC_EXTREMES_OF_BOTH(long, unsigned long)
CTC_EXTREMES_OF_BOTH(long long, unsigned long long)
CTC_EXTREMES_OF_BOTH(float, double)
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }
#undef CTC_EXTREMES
#undef CTC_EXTREMES_OF_BOTH

// The C library declares these names for itself.
#define __expf(x) ::expf(x)
#define __exp10f(x) ::powf(10, x)
#define __logf(x) ::logf(x)
#define __log2f(x) ::log2f(x)
#define __log10f(x) ::log10f(x)
#define __powf(x, y) ::powf(x, y)
#define __sinf(x) ::sinf(x)
#define __cosf(x) ::cosf(x)
#define __tanf(x) ::tanf(x)
#define __tanhf(x) ::tanhf(x)
#define __sincosf(x, sine, cosine) ::sincosf(x, sine, cosine)

#define CUDART_INF_F __builtin_inff()
#define CUDART_INF __builtin_inf()
#define CUDART_NAN_F __builtin_nanf("")
#define CUDART_NAN __builtin_nan("")

#define CUDART_MAX_NORMAL_F __FLT_MAX__
#define CUDART_MIN_DENORM_F __FLT_DENORM_MIN__
#define CUDART_ZERO_F 0.0F
#define CUDART_ONE_F 1.0F
#define CUDART_PI M_PI
#define CUDART_PI_F ((float)M_PI)
#define CUDART_LN2 M_LN2
#define CUDART_LN2_F ((float)M_LN2)
#define CUDART_L2E M_LOG2E
#define CUDART_L2E_F ((float)M_LOG2E)

// These are templates, since a new C library has some of them too.
#define CTC_MATH(name, VALUE, count)       \
  template <class = void>                  \
  float name##f(CTC_EACH_##count(float)) { \
    return (float)(VALUE);                 \
  }                                        \
  template <class = void>                  \
  double name(CTC_EACH_##count(double)) {  \
    return VALUE;                          \
  }
#define CTC_EACH_1(T) T x
#define CTC_EACH_2(T) T x, T y
#define CTC_EACH_3(T) T x, T y, T z
CTC_MATH(rsqrt, 1 / std::sqrt(x), 1)
CTC_MATH(rcbrt, 1 / std::cbrt(x), 1)
CTC_MATH(sinpi, std::sin(M_PI* std::remainder(x, 2)), 1)
CTC_MATH(cospi, std::cos(M_PI* std::remainder(x, 2)), 1)
CTC_MATH(normcdf, std::erfc(-x* M_SQRT1_2) / 2, 1)
CTC_MATH(fdivide, x / y, 2)
CTC_MATH(rhypot, 1 / std::hypot(x, y), 2)
CTC_MATH(norm3d, std::hypot(x, y, z), 3)
CTC_MATH(rnorm3d, 1 / std::hypot(x, y, z), 3)
#undef CTC_MATH
#undef CTC_EACH_1
#undef CTC_EACH_2
#undef CTC_EACH_3

inline float __frsqrt_rn(float x) { return (float)rsqrt((double)x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

inline int __float_as_int(float x) { return ctc::gpu::emulator::same_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return ctc::gpu::emulator::same_bits<unsigned>(x); }
inline float __int_as_float(int x) { return ctc::gpu::emulator::same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return ctc::gpu::emulator::same_bits<float>(x); }
inline long long __double_as_longlong(double x) {
  return ctc::gpu::emulator::same_bits<long long>(x);
}
inline double __longlong_as_double(long long x) { return ctc::gpu::emulator::same_bits<double>(x); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline double __hiloint2double(int high, int low) {
  return ctc::gpu::emulator::same_bits<double>(std::uint64_t{static_cast<unsigned>(high)} << 32U |
                                               static_cast<unsigned>(low));
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(static_cast<unsigned>(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (unsigned bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1U) << (31 - bit);
  return reversed;
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(std::uint64_t{a} * b >> 32U);
}
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll((unsigned long long)x); }
inline unsigned long long __brevll(unsigned long long x) {
  return (unsigned long long)__brev((unsigned)x) << 32U | __brev((unsigned)(x >> 32U));
}
inline int __mulhi(int a, int b) { return (int)((long long)a * b >> 32); }
inline long long __mul64hi(long long a, long long b) { return (long long)((__int128)a * b >> 64); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned long long)((unsigned __int128)a * b >> 64U);
}
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xFFFFFFU) * (b & 0xFFFFFFU); }
inline int __mul24(int a, int b) {
  return (int)((long long)((int)((unsigned)a << 8U) >> 8) * ((int)((unsigned)b << 8U) >> 8));
}
inline int __hadd(int a, int b) { return (int)(((long long)a + b) >> 1); }
inline int __rhadd(int a, int b) { return (int)(((long long)a + b + 1) >> 1); }
inline unsigned __uhadd(unsigned a, unsigned b) { return (unsigned)((0ULL + a + b) >> 1U); }
inline unsigned __urhadd(unsigned a, unsigned b) { return (unsigned)((1ULL + a + b) >> 1U); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return max(a, b) - min(a, b) + sum; }
inline unsigned __sad(int a, int b, unsigned sum) {
  return (unsigned)max(a, b) - (unsigned)min(a, b) + sum;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (unsigned)((std::uint64_t{high} << 32U | low) << min(shift, 32U) >> 32U);
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (unsigned)((std::uint64_t{high} << 32U | low) >> min(shift, 32U));
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32U | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i)
    result |= (unsigned)(bytes >> 8 * (selector >> 4 * i & 7U) & 0xFFU) << 8 * i;
  return result;
}
// The place of the `offset`th set bit from `base`, upward or downward.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return (mask >> base & 1U) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned place = base; place < 32; place += (unsigned)step) {
    if ((mask >> place & 1U) != 0 && (offset -= step) == 0) return place;
  }
  return ~0U;
}

#ifndef __clang__
#define __builtin_assume(condition) ((void)0)
#endif
