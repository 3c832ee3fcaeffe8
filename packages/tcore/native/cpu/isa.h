// The choice of instruction set.
//
// Each file in cpu/isa/ is compiled once per set, into the namespace tc::cpu::TC_ISA. Its header
// declares the entry points in all of them, and portable code calls the active one:
//
//   TC_DECLARE_PER_ISA(void scale(float* x, int64_t n, float by);)  // in namespace tc::cpu
//   TC_ACTIVE_ISA(scale)(x, n, 2.0f);
//
// Such files see raw pointers only. An inline function from outside their namespace that is not
// inlined would be emitted with wide instructions, and the linker could pick that copy for
// everyone.
#pragma once

#if defined(__x86_64__) || defined(TC_EMULATE_ISAS)

#define TC_DECLARE_PER_ISA(...) \
  namespace baseline {          \
  __VA_ARGS__                   \
  }                             \
  namespace avx2 {              \
  __VA_ARGS__                   \
  }                             \
  namespace avx512 {            \
  __VA_ARGS__                   \
  }

#define TC_ACTIVE_ISA(...)                                                            \
  (::tc::cpu::active_isa == ::tc::cpu::Isa::avx2     ? ::tc::cpu::avx2::__VA_ARGS__   \
   : ::tc::cpu::active_isa == ::tc::cpu::Isa::avx512 ? ::tc::cpu::avx512::__VA_ARGS__ \
                                                     : ::tc::cpu::baseline::__VA_ARGS__)

#else

#define TC_DECLARE_PER_ISA(...) \
  namespace baseline {          \
  __VA_ARGS__                   \
  }

#define TC_ACTIVE_ISA(...) (::tc::cpu::baseline::__VA_ARGS__)

#endif

namespace tc::cpu {

enum class Isa { baseline, avx2, avx512 };

// Written only by select_isa.
extern Isa active_isa;

// Activates the set that TCORE_CPU names, or else the widest available. Throws std::runtime_error
// if that set is unknown or this processor lacks it.
void select_isa();

// "baseline", "avx2", "avx512" or, for the baseline on Arm, "neon".
const char* isa_name();

// The names of the sets that this build can run on this processor, narrowest first, then a null.
const char* const* available_isas();

}  // namespace tc::cpu
