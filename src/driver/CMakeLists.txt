# Commands cross between the engine and a driver as plain structs, so both must have these very headers.
file(GLOB headers CONFIGURE_DEPENDS commands.h driver.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(digests "")
foreach(header ${headers})
  file(SHA256 ${header} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest ${digests})
string(SUBSTRING ${digest} 0 12 digest)

add_library(tenon_driver INTERFACE)
target_include_directories(tenon_driver INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set(TENON_DRIVER_BUILD TENON_DRIVER_BUILD="${PROJECT_VERSION}+${digest}" PARENT_SCOPE)
