#include "api/link.h"

namespace tenon::detail {

using core::fail;

// A Scope closes its link before dropping it, so no attachment can run, or throw, from here.
Link::~Link() { core::close(handle_); }

std::string Link::title() const {
  if (label_.type != ElementType::kUndefined) {
    return core::text("{} {} {}", label_.noun, label_.type, label_.shape);
  }
  return label_.name.empty() ? label_.noun : core::text("{} {}", label_.noun, core::quote(label_.name));
}

LinkRef Link::owner() const {
  const std::scoped_lock lock(owner_mutex_);
  return owner_;
}

void Link::close() {
  if (is_open()) note(Cause::kClosedItself);
  core::close(handle_);
}

void Link::move_to(const LinkRef& scope) {
  const auto explain = [&] {
    require_open();
    scope->require_open();
  };
  guarded(
      [&] {
        const auto value = pin<core::ValueResource>();
        const auto target = scope->pin<core::Scope>();
        target->require_same_environment(*value, title());
        // Held throughout, so that the last of two racing moves is the last here as well.
        const std::scoped_lock lock(owner_mutex_);
        value->move_to(*target);
        owner_ = scope;
      },
      explain);
}

void Link::note(Cause cause) noexcept {
  Cause none = Cause::kNoneOfItsOwn;
  cause_.compare_exchange_strong(none, cause);
}

void Link::fail_closed() const {
  if (cause_ == Cause::kReplaced) {
    fail(ErrorCode::kClosed, "{} was closed when {} took its successor", title(), owner()->title());
  }
  if (cause_ == Cause::kNoneOfItsOwn) {
    for (LinkRef above = owner(); above; above = above->owner()) {
      if (above->cause_ == Cause::kClosedItself) {
        fail(ErrorCode::kClosed, "{} was closed with {}", title(), above->title());
      }
    }
  }
  fail(ErrorCode::kClosed, "{} has been closed", title());
}

void fail_empty() {
  fail(ErrorCode::kClosed, "the object refers to nothing: it is default-constructed or has been moved from");
}

}  // namespace tenon::detail
