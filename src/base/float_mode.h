#pragma once

#include <cstdint>

namespace tenon::core {

/// Puts this thread in IEEE mode (round to nearest, subnormals kept, no traps) and restores the
/// caller's mode afterwards. Another library in the process may have left flush-to-zero on.
class StandardFloatMode {
 public:
  StandardFloatMode() : saved_(read()) { write(kStandard); }
  ~StandardFloatMode() { write(saved_); }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr std::uint32_t kStandard = 0x1F80;  // MXCSR with all exceptions masked
  static std::uint32_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(std::uint32_t mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
  static constexpr std::uint32_t kStandard = 0;  // FPCR
  static std::uint32_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return static_cast<std::uint32_t>(mode);
  }
  static void write(std::uint32_t mode) { asm volatile("msr fpcr, %0" : : "r"(std::uint64_t{mode})); }
#else
#error "Tenon supports x86-64 and AArch64"
#endif

  std::uint32_t saved_;
};

}  // namespace tenon::core
