// libFuzzer's entry points. TENON_FUZZ_TARGET chooses what it feeds.

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "fuzz/graph_mutator.h"
#include "fuzz/targets.h"

namespace {

std::string_view target() {
  static const char* const name = std::getenv("TENON_FUZZ_TARGET");
  return name != nullptr ? name : "graph";
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tenon::test::try_input(target(), std::as_bytes(std::span(data, size)));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (target() != "graph") return LLVMFuzzerMutate(data, size, most);
  const std::string changed = tenon::test::mutate_graph({data, data + size}, seed);
  if (changed.size() > most) return size;
  std::copy(changed.begin(), changed.end(), data);
  return changed.size();
}
// NOLINTEND(readability-identifier-naming)
