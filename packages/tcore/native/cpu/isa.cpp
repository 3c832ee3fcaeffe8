#include "cpu/isa.h"

#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>

namespace tc::cpu {
namespace {

#if defined(__aarch64__)
constexpr const char* kNames[] = {"neon", "avx2", "avx512"};
#else
constexpr const char* kNames[] = {"baseline", "avx2", "avx512"};
#endif

// Each set includes the ones before it.
int available_count() {
#if defined(TC_EMULATE_ISAS)
  return 3;
#elif defined(__x86_64__)
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("f16c");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return !avx2 ? 1 : !avx512 ? 2 : 3;
#else
  return 1;
#endif
}

}  // namespace

Isa active_isa = Isa::baseline;

void select_isa() {
  const int count = available_count();
  const char* wanted = std::getenv("TCORE_CPU");
  if (wanted == nullptr || *wanted == '\0') wanted = kNames[count - 1];
  if (std::strcmp(wanted, "baseline") == 0) wanted = kNames[0];
  std::string choices;
  for (int i = 0; i < count; ++i) {
    if (std::strcmp(wanted, kNames[i]) == 0) {
      active_isa = static_cast<Isa>(i);
      return;
    }
    choices.append(i == 0 ? "" : ", ").append(kNames[i]);
  }
  throw std::runtime_error(std::string("TCORE_CPU: '") + wanted +
                           "' is not an instruction set of this processor; choose from " + choices);
}

const char* isa_name() { return kNames[static_cast<int>(active_isa)]; }

const char* const* available_isas() {
  static const int count = available_count();
  static const char* const names[] = {kNames[0], count > 1 ? kNames[1] : nullptr,
                                      count > 2 ? kNames[2] : nullptr, nullptr};
  return names;
}

}  // namespace tc::cpu
