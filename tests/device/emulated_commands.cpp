#include "cuda/kernels.h"
#include "device/host_commands.h"

namespace tenon::test {

void run_emulated(const driver::Command& command) {
  std::visit(
      [&]<typename Command>(const Command& which) {
        if constexpr (std::same_as<Command, driver::Transfer>) {
          run_on_host(command);
        } else if constexpr (std::same_as<Command, driver::Solve>) {
          cuda::launch_plainly(which, nullptr);
        } else {
          cuda::launch(which, nullptr);
        }
      },
      command);
}

}  // namespace tenon::test
