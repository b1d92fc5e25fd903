file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tenon_jni MODULE ${sources})
target_link_libraries(tenon_jni PRIVATE tenon_training tenon_jni_headers)
tenon_link_for_jvm(tenon_jni)
