# ONNX Runtime's own headers, which scripts/setup.sh fetches.
set(TENON_ORT_PACKAGE "$ENV{TENON_ORT_PACKAGE}" CACHE PATH "Where conda-forge's onnxruntime-cpp is unpacked")
add_library(onnxruntime_headers INTERFACE)
target_include_directories(onnxruntime_headers SYSTEM INTERFACE
  ${TENON_ORT_PACKAGE}/include/onnxruntime/core/session ${CMAKE_CURRENT_BINARY_DIR})

# C++ can't look a member up by a string, so the test gets each slot's name as a token.
set(slots_header ${PROJECT_SOURCE_DIR}/src/ort/slots.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${slots_header})
file(READ ${slots_header} slots)
string(REGEX MATCHALL "\"[A-Za-z0-9_]+\"" slots "${slots}")
list(TRANSFORM slots REPLACE "\"(.*)\"" "TENON_SLOT(\\1)\n")
string(JOIN "" slots ${slots})
file(CONFIGURE OUTPUT slot_tokens.inc CONTENT "${slots}")
