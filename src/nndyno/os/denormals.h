// Denormal numbers, which many x86 processors compute a hundred times more slowly. Arm's take them at full speed.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace nndyno {

#ifdef __x86_64__

// Whether this thread has computed with one since it last asked.
inline bool met_denormals() {
  const bool met = (_mm_getcsr() & _MM_EXCEPT_DENORM) != 0;
  _mm_setcsr(_mm_getcsr() & ~_MM_EXCEPT_DENORM);
  return met;
}

// Does it with this thread taking them for zero.
template <class Action>
void with_denormals_flushed(Action action) {
  constexpr unsigned kDenormalsAreZero = 0x40;
  const unsigned before = _mm_getcsr();
  _mm_setcsr(before | _MM_FLUSH_ZERO_ON | kDenormalsAreZero);
  action();
  _mm_setcsr(before);
}

#else

inline bool met_denormals() { return false; }

template <class Action>
void with_denormals_flushed(Action action) {
  action();
}

#endif

}  // namespace nndyno
