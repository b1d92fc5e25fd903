#include "runtime/environment.h"

#include <algorithm>

#include "base/container.h"
#include "kernels/isa.h"
#include "memory/default_limit.h"

namespace tenon::core {

Pin<Scope> Environment::open(const EnvironmentOptions& options) {
  const char* const instruction_set = instruction_set_name();
  const int threads =
      options.threads != 0 ? options.threads : std::min(available_cpus(), ThreadPool::kMaxThreads);
  const auto log = std::make_shared<const Log>(options);
  const auto allocator =
      options.memory_source ? std::make_shared<Allocator>(options.name, options.memory_source) : nullptr;
  const AccountRef parent = options.memory_limit == kNoLimit ? process_account() : nullptr;
  const auto account = std::make_shared<Account>(parent, Account::Options{.noun = "environment",
                                                                          .name = options.name,
                                                                          .limit = options.memory_limit,
                                                                          .allocator = allocator,
                                                                          .log = log});
  const auto environment = std::make_shared<Environment>(threads, log);
  log->write(LogLevel::kDebug, "opening {} with {} threads, {} kernels and a limit of {}", account->title(),
             threads, instruction_set, format_bytes((parent ? parent : account)->limit()));
  return Scope::open_root(environment, account);
}

const char* instruction_set_name() { return kernels::name_of(kernels::active_isa()); }

const char* version() { return TENON_VERSION; }

}  // namespace tenon::core
