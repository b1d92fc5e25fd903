# Only jni.h is needed. The JVM supplies the functions, so nothing of the JDK is linked.
find_program(TENON_JAVAC javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin REQUIRED)
file(REAL_PATH ${TENON_JAVAC} javac)
get_filename_component(jdk ${javac}/../.. ABSOLUTE)

add_library(tenon_jni_headers INTERFACE)
target_include_directories(tenon_jni_headers SYSTEM INTERFACE ${jdk}/include ${jdk}/include/linux)
