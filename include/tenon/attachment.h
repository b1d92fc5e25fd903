#pragma once

#include <cstdint>

#include "tenon/export.h"
#include "tenon/forward.h"

namespace tenon {

/// Names an action that runs when its scope closes. Dropping this object leaves the action attached.
class TENON_API Attachment {
 public:
  Attachment() = default;

  /// Drops the action without running it. False if it has run or been detached already.
  bool detach() const;

  /// Runs the action now, unless it has run or been detached. Throws what the action throws.
  void close() const;

 private:
  friend Scope;

  std::uint64_t handle_ = 0;
};

}  // namespace tenon
