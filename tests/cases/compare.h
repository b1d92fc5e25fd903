#pragma once

#include <optional>
#include <string>

#include "cases/case.h"
#include "tensor/value.h"

namespace tenon::test {

/// The first way in which two values differ, in words, or nothing if they don't.
using Difference = std::optional<std::string>;

/// Compares kinds, types and shapes.
Difference compare_form(const core::Value& got, const core::Value& want);

/// Compares the elements too. NaN equals NaN, and the order of a map's keys doesn't matter.
Difference compare_close(const core::Value& got, const core::Value& want, const Tolerance& tolerance);

/// Compares the elements' bits.
Difference compare_bits(const core::Value& got, const core::Value& want);

}  // namespace tenon::test
