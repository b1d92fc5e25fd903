tenon_layer(kernels tenon_tensor)

# Highway is used as headers only. Tenon chooses among these targets itself.
target_compile_definitions(tenon_kernels PRIVATE
  HWY_COMPILE_ALL_ATTAINABLE
  HWY_IS_DEBUG_BUILD=0
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
