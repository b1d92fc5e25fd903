add_executable(tenon_example classify.cpp)
target_link_libraries(tenon_example PRIVATE tenon::tenon)

add_test(NAME example COMMAND sh -c [["$0" "$TENON_TEST_MODELS/mlp.onnx"]] $<TARGET_FILE:tenon_example>)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "class [0-2]\nclass [0-2]\nenvironment")

if(TARGET onnxruntime)
  add_executable(onnxruntime_client onnxruntime_client.cpp)
  target_link_libraries(onnxruntime_client PRIVATE onnxruntime onnxruntime_headers)
  add_test(NAME onnxruntime_client
    COMMAND sh -c [["$0" "$TENON_TEST_MODELS/add.onnx"]] $<TARGET_FILE:onnxruntime_client>)
  set_tests_properties(onnxruntime_client PROPERTIES PASS_REGULAR_EXPRESSION "^31 42 from Tenon")
endif()
