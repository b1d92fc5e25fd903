tenon_layer(ops tenon_graph tenon_kernels)

# Plain element loops are left to the compiler, which vectorizes them only at this level.
if(NOT TENON_SANITIZE)
  target_compile_options(tenon_ops PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()
