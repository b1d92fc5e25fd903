file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cuda/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -Wno-unknown-pragmas)
add_library(tenon_test_device_code STATIC test_device.cpp host_commands.cpp emulated_commands.cpp ${kernels})
target_include_directories(tenon_test_device_code PRIVATE emulator)
target_link_libraries(tenon_test_device_code PUBLIC tenon_tensor)
target_compile_options(tenon_test_device_code PRIVATE -O2)

# It is never installed.
add_library(tenon_test_device MODULE entry.cpp)
target_link_libraries(tenon_test_device PRIVATE tenon_test_device_code)
target_compile_definitions(tenon_test_device PRIVATE ${TENON_DRIVER_BUILD})
