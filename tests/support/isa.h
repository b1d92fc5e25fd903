#pragma once

#include <iostream>

#include "runtime/environment.h"
#include "tenon/error.h"

namespace tenon::test {

/// The exit status that tests/CMakeLists.txt has ctest count as a skip.
inline constexpr int kSkipStatus = 77;

/// False, with the reason printed, if TENON_ISA asks for an instruction set that this CPU lacks.
inline bool cpu_has_requested_isa() {
  try {
    core::close(core::Environment::open({.threads = 1})->handle());
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    std::cout << error.what() << '\n';
    return false;
  }
}

}  // namespace tenon::test
