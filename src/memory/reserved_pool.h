#pragma once

#include <memory>

#include "memory/account.h"

namespace tenon::core {

/// A source that hands out parts of one block of `bytes`. The block is charged to `account` and made
/// resident now, so that later requests can't fail for want of memory elsewhere.
std::shared_ptr<MemorySource> reserved_pool(const AccountRef& account, size_t bytes);

}  // namespace tenon::core
