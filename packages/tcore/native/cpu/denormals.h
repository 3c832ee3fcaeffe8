// Whether this thread's arithmetic treats subnormal numbers as zero.
#pragma once

#include <cstdint>

namespace tc::cpu {

#if defined(__x86_64__)
inline constexpr uint64_t kFlushBits = 0x8040;  // of MXCSR: flush to zero, denormals are zero
inline uint64_t float_control() { return __builtin_ia32_stmxcsr(); }
inline void set_float_control(uint64_t word) { __builtin_ia32_ldmxcsr(word); }
#elif defined(__aarch64__)
inline constexpr uint64_t kFlushBits = 1 << 24;  // of FPCR
inline uint64_t float_control() {
  uint64_t word;
  asm volatile("mrs %0, fpcr" : "=r"(word));
  return word;
}
inline void set_float_control(uint64_t word) { asm volatile("msr fpcr, %0" : : "r"(word)); }
#else
inline constexpr uint64_t kFlushBits = 0;
inline uint64_t float_control() { return 0; }
inline void set_float_control(uint64_t) {}
#endif

inline bool flushes_denormals() { return float_control() & kFlushBits; }

// False if the processor has no such mode.
inline bool set_flush_denormals(bool on) {
  if (on != flushes_denormals())
    set_float_control((float_control() & ~kFlushBits) | on * kFlushBits);
  return kFlushBits != 0;
}

}  // namespace tc::cpu
