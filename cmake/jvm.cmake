# Only jni.h is needed. The JVM supplies the functions, so nothing of the JDK is linked.
find_program(TENON_JAVAC javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin REQUIRED)
file(REAL_PATH ${TENON_JAVAC} javac)
get_filename_component(jdk ${javac}/../.. ABSOLUTE)

add_library(tenon_jni_headers INTERFACE)
target_include_directories(tenon_jni_headers SYSTEM INTERFACE ${jdk}/include ${jdk}/include/linux)

# Makes a library need only glibc, and export only what exports.map in the current folder names.
function(tenon_link_for_jvm target)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc
    LINKER:--version-script=${exports} LINKER:--no-undefined
    # Tenon's threads may outlive the class loader that loaded it, so the code must stay mapped.
    LINKER:-z,nodelete)
endfunction()
