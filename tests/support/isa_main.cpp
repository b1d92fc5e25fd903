#include <gmock/gmock.h>

#include "support/isa.h"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  return tenon::test::cpu_has_requested_isa() ? RUN_ALL_TESTS() : tenon::test::kSkipStatus;
}
