cmake_minimum_required(VERSION 3.25)
project(Application LANGUAGES CXX)

if(TENON_URL)
  include(FetchContent)
  FetchContent_Declare(Tenon GIT_REPOSITORY ${TENON_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(Tenon)
else()
  find_package(Tenon 0.1 REQUIRED)
endif()

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE tenon::tenon)
