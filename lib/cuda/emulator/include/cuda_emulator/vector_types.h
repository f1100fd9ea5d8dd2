#pragma once

#include "synchronisation.h"

#define CTC_VECTORS_BUT_3(name, T)                                   \
  struct name##1 {                                                   \
    T x;                                                             \
  };                                                                 \
  struct alignas(2 * sizeof(T)) name##2 {                            \
    T x, y;                                                          \
  };                                                                 \
  struct alignas(4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16) name##4 {  \
    T x, y, z, w;                                                    \
  };                                                                 \
  inline name##1 make_##name##1(T x) { return {x}; }                 \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#define CTC_VECTORS(name, T) \
  struct name##3 {           \
    T x, y, z;               \
  };                         \
  CTC_VECTORS_BUT_3(name, T)

CTC_VECTORS(char, signed char)
CTC_VECTORS(uchar, unsigned char)
CTC_VECTORS(short, short)
CTC_VECTORS(ushort, unsigned short)
CTC_VECTORS(int, int)
CTC_VECTORS_BUT_3(uint, unsigned)
CTC_VECTORS(long, long)
CTC_VECTORS(ulong, unsigned long)
CTC_VECTORS(longlong, long long)
CTC_VECTORS(ulonglong, unsigned long long)
CTC_VECTORS(float, float)
CTC_VECTORS(double, double)
#undef CTC_VECTORS
#undef CTC_VECTORS_BUT_3

// These are atomic for each element, and not as a whole.
CTC_INLINE float2 atomicAdd(float2* address, float2 given) {
  return {atomicAdd(&address->x, given.x), atomicAdd(&address->y, given.y)};
}
CTC_INLINE float4 atomicAdd(float4* address, float4 given) {
  return {atomicAdd(&address->x, given.x), atomicAdd(&address->y, given.y),
          atomicAdd(&address->z, given.z), atomicAdd(&address->w, given.w)};
}
