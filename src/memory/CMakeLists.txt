tenon_layer(memory tenon_base tenon_driver ${CMAKE_DL_LIBS})
set_source_files_properties(device/devices.cpp PROPERTIES COMPILE_DEFINITIONS ${TENON_DRIVER_BUILD})
