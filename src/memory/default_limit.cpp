#include "memory/default_limit.h"

#include <algorithm>
#include <cstdlib>

#include "base/container.h"

namespace tenon::core {
namespace {

std::atomic<size_t> host_heap{0};

size_t process_limit() {
  const char* const setting = std::getenv("TENON_MEMORY_LIMIT");
  if (setting == nullptr || *setting == 0) return default_memory_limit(available_memory(), host_heap.load());
  try {
    return parse_bytes(setting);
  } catch (const Error& error) {
    rethrow_within(error, "TENON_MEMORY_LIMIT");
  }
}

}  // namespace

size_t default_memory_limit(size_t container_bytes, size_t host_heap_bytes) {
  const size_t headroom = std::max(container_bytes / 10, size_t{256} << 20);
  const size_t taken = std::min(host_heap_bytes, container_bytes) + headroom;
  return std::max(container_bytes - std::min(taken, container_bytes), container_bytes / 4);
}

void set_host_heap_bytes(size_t bytes) { host_heap.store(bytes); }

const AccountRef& process_account() {
  static const auto& instance = *new AccountRef(std::make_shared<Account>(
      nullptr, Account::Options{.noun = "process", .name = "default limit", .limit = process_limit()}));
  return instance;
}

}  // namespace tenon::core
