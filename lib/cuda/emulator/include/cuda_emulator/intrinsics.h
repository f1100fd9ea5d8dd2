#pragma once

#include <math.h>

#include <cmath>
#include <type_traits>

#include "synchronisation.h"

// Vector types and arithmetic. A fast intrinsic is the exact function here.

#define CTC_VECTORS(name, T)                                        \
  struct alignas(2 * sizeof(T)) name##2 {                           \
    T x, y;                                                         \
  };                                                                \
  struct alignas(4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16) name##4 { \
    T x, y, z, w;                                                   \
  };                                                                \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }        \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

CTC_VECTORS(char, signed char)
CTC_VECTORS(uchar, unsigned char)
CTC_VECTORS(short, short)
CTC_VECTORS(ushort, unsigned short)
CTC_VECTORS(int, int)
CTC_VECTORS(uint, unsigned)
CTC_VECTORS(longlong, long long)
CTC_VECTORS(ulonglong, unsigned long long)
CTC_VECTORS(float, float)
CTC_VECTORS(double, double)
#undef CTC_VECTORS

struct int3 {
  int x, y, z;
};
struct float3 {
  float x, y, z;
};
inline int3 make_int3(int x, int y, int z) { return {x, y, z}; }
inline uint3 make_uint3(unsigned x, unsigned y, unsigned z) { return {x, y, z}; }
inline float3 make_float3(float x, float y, float z) { return {x, y, z}; }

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

#define CUDART_INF_F __builtin_inff()
#define CUDART_INF __builtin_inf()
#define CUDART_NAN_F __builtin_nanf("")
#define CUDART_NAN __builtin_nan("")

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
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

template <class Value>
Value __ldg(const Value* address) {
  return *address;
}
