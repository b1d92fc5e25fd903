file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tenon SHARED ${sources})
add_library(tenon::tenon ALIAS tenon)
target_include_directories(tenon PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(tenon PUBLIC cxx_std_20)
target_link_libraries(tenon PRIVATE tenon_training)

# Hidden visibility doesn't cover the standard library's templates, which the script does.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tenon PRIVATE
  LINKER:--version-script=${exports}
  # The janitor's thread may outlive the last environment by a moment, so the code must outlive a dlclose.
  LINKER:-z,nodelete)
set_target_properties(tenon PROPERTIES LINK_DEPENDS ${exports})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS tenon EXPORT Tenon LIBRARY DESTINATION lib)
install(EXPORT Tenon FILE TenonConfig.cmake NAMESPACE tenon:: DESTINATION lib/cmake/Tenon)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/TenonConfigVersion.cmake DESTINATION lib/cmake/Tenon)
install(FILES ${PROJECT_SOURCE_DIR}/THIRD-PARTY-NOTICES.txt DESTINATION share/doc/tenon)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tenon DESTINATION include)
