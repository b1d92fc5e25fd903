cmake_minimum_required(VERSION 3.25)
project(Tenon VERSION 0.1.0 LANGUAGES CXX)

option(TENON_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_JNI "Build the libraries that a JVM loads" ${PROJECT_IS_TOP_LEVEL})
option(TENON_WERROR "Treat warnings as errors" OFF)
set(TENON_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(cmake/settings.cmake)

# In layer order: a folder may include only those before it.
foreach(layer base memory tensor kernels graph ops formats passes runtime api cli)
  add_subdirectory(src/${layer})
endforeach()
if(TENON_JNI OR TENON_TESTS)
  include(cmake/jvm.cmake)
  add_subdirectory(src/ort)
endif()
if(TENON_JNI)
  add_subdirectory(src/jni)
endif()

if(TENON_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
