# A user's project with one copy check, for check_test.cpp.
cmake_minimum_required(VERSION 3.21)
project(user NONE)
enable_testing()
include(${CMAKE_CURRENT_SOURCE_DIR}/../../../cmake/CopysimCheck.cmake)

copysim_add_check(NAME upload BASELINE ${CMAKE_BINARY_DIR}/baselines/upload.json
  COMMAND ${PROGRAM} blocking ${COUNT} 4096
  MACHINE mi50 SET host_link.lanes=8 TOLERANCE 0 total=5 TIMING_ONLY)
