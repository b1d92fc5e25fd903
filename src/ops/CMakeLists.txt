# Static, so that the libraries that a JVM loads need only glibc.
find_library(TENON_PCRE2 libpcre2-8.a REQUIRED)
find_library(TENON_UTF8PROC libutf8proc.a REQUIRED)
tenon_layer(ops tenon_graph tenon_kernels ${TENON_PCRE2} ${TENON_UTF8PROC})

# Plain element loops are left to the compiler, which vectorizes them only at this level.
if(NOT TENON_SANITIZE)
  target_compile_options(tenon_ops PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()
