file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tenon_cases ${sources})
target_link_libraries(tenon_cases PRIVATE tenon_runtime)

tenon_test_each_isa(cases tenon_cases --complete build/cases)
