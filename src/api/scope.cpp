#include "tenon/scope.h"

#include "api/wrap.h"
#include "runtime/environment.h"
#include "tenon/environment.h"

namespace tenon {

using detail::Access;
using detail::guarded;
using detail::Link;
using detail::link_of;
using detail::within;

Scope& Scope::operator=(Scope&& other) noexcept {
  Scope taken(std::move(other));
  std::swap(link_, taken.link_);
  std::swap(allocator_, taken.allocator_);
  return *this;
}

Scope::~Scope() {
  if (!link_) return;
  // The pin keeps the log alive, even if this is the environment.
  const auto scope = core::try_pin<core::Scope>(link_->handle());
  if (!scope) return;
  try {
    link_->close();
  } catch (...) {
    core::Environment::of(*scope).log().write(LogLevel::kError, "an attachment threw while {} closed: {}",
                                              link_->title(), core::escape(core::current_error().what()));
  }
}

Scope Scope::new_scope(std::string name, const ScopeOptions& options) {
  return within(link_of(*this), [&](core::Scope& parent) {
    core::ScopeOptions child{.name = name, .limit = options.memory_limit, .device = options.device};
    Allocator chosen = allocator_;
    if (options.device) chosen = Access::allocator(nullptr, *options.device);
    if (options.allocator) {
      chosen = *options.allocator;
      core::require(chosen.device() == options.device.value_or(chosen.device()), "the allocator is on {}",
                    chosen.device());
      child.device = chosen.device();
    }
    if (options.allocator && !chosen.is_default()) {
      link_of(chosen)->require_open();
      child.allocator = link_of(chosen)->handle();
    }
    const core::Handle handle = parent.new_child(std::move(child))->handle();
    Scope scope;
    scope.link_ = std::make_shared<Link>(handle, Link::Label{"scope", std::move(name)}, link_);
    scope.allocator_ = std::move(chosen);
    return scope;
  });
}

Ops Scope::ops() { return Access::wrap<Ops>(link_of(*this)); }

Allocator Scope::new_pool(std::string name, std::size_t bytes) {
  return within(link_of(*this), [&](core::Scope& scope) {
    return wrap_allocator(scope, link_, core::Allocator::reserve(scope.account(), std::move(name), bytes));
  });
}

Allocator Scope::new_allocator(std::string name, std::shared_ptr<MemorySource> source) {
  return within(link_of(*this), [&](core::Scope& scope) {
    return wrap_allocator(scope, link_,
                          std::make_shared<core::Allocator>(std::move(name), std::move(source)));
  });
}

Attachment Scope::attach(std::function<void()> action) {
  return within(link_of(*this), [&](core::Scope& scope) {
    Attachment attachment;
    attachment.handle_ = static_cast<std::uint64_t>(scope.attach(std::move(action)));
    return attachment;
  });
}

bool Attachment::detach() const { return core::Scope::detach(static_cast<core::Handle>(handle_)); }

void Attachment::close() const { core::close(static_cast<core::Handle>(handle_)); }

void Scope::cancel() const {
  if (!link_) return;
  if (const auto scope = core::try_pin<core::Scope>(link_->handle())) scope->account()->cancel();
}

void Scope::set_deadline(std::chrono::nanoseconds from_now) const {
  detail::pin<core::Scope>(*this)->account()->set_deadline(from_now);
}

std::string Scope::name() const { return link_of(*this)->name(); }

Device Scope::device() const { return detail::pin<core::Scope>(*this)->account()->allocator()->device(); }

std::size_t Scope::memory_limit() const { return detail::pin<core::Scope>(*this)->account()->limit(); }

std::size_t Scope::live_bytes() const { return detail::pin<core::Scope>(*this)->account()->live_bytes(); }

std::size_t Scope::peak_bytes() const { return detail::pin<core::Scope>(*this)->account()->peak_bytes(); }

std::string Scope::dump() const {
  return within(link_of(*this), [](core::Scope& scope) { return scope.account()->dump(); });
}

bool Scope::is_closed() const noexcept { return !link_ || !link_->is_open(); }

void Scope::close() {
  if (link_) link_->close();
}

Environment::Environment(const EnvironmentOptions& options)
    : Scope(guarded([&] {
        const core::Pin<core::Scope> root = core::Environment::open(options);
        const auto link =
            std::make_shared<Link>(root->handle(), Link::Label{"environment", options.name}, nullptr);
        auto scope = Access::wrap<Scope>(link);
        if (const auto& allocator = root->account()->allocator(); !allocator->is_default()) {
          Access::set_allocator(scope, wrap_allocator(*root, link, allocator));
        }
        return scope;
      })) {}

int Environment::threads() const {
  return core::Environment::of(*detail::pin<core::Scope, Scope>(*this)).pool().threads();
}

std::string_view version() noexcept { return core::version(); }

std::string_view instruction_set() { return guarded(core::instruction_set_name); }

}  // namespace tenon
