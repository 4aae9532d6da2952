file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
copysim_hip_program(example_pipeline
  SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/pipeline.hip
  OUTPUT ${PROJECT_BINARY_DIR}/examples/pipeline
  GPUS ${COPYSIM_GPU_TARGETS})
