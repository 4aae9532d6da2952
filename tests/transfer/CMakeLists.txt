add_library(transfer_faults OBJECT faults.cpp)
target_link_libraries(transfer_faults PUBLIC hsa_headers ${CMAKE_DL_LIBS})
add_library(transfer_faults_module MODULE)
target_link_libraries(transfer_faults_module PRIVATE transfer_faults)

add_executable(copy_engine_tests engine_test.cpp)
target_include_directories(copy_engine_tests PRIVATE ${copysim_transfer_SOURCE_DIR})
target_link_libraries(copy_engine_tests
  PRIVATE transfer_faults copysim::copy_engine GTest::gmock GTest::gtest_main rapidcheck)
set_target_properties(copy_engine_tests transfer_faults_module PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${COPYSIM_TEST_PROGRAMS} LIBRARY_OUTPUT_DIRECTORY ${COPYSIM_TEST_PROGRAMS})

copysim_simulated_test(transfer.engine
  PROGRAM $<TARGET_FILE:copy_engine_tests> --gtest_filter=-SmallBar.*)
copysim_simulated_test(transfer.engine.small_bar
  PROGRAM $<TARGET_FILE:copy_engine_tests> --gtest_filter=-LargeBar.*
  OPTIONS --set gpu.large_bar=false --set gpu.peer_access=false)

copysim_test_suite(bench_tests
  SOURCES bench_test.cpp both_engines_test.cpp
  LIBRARIES copysim_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(bench_tests PRIVATE
  COPYSIM_BENCH_PROGRAM="$<TARGET_FILE:copysim-bench>"
  COPYSIM_FAULTS_MODULE="$<TARGET_FILE:transfer_faults_module>"
  COPYSIM_HCC_MODULE="${COPYSIM_LIB_DIR}/libcopysim_hcc.so")
add_dependencies(bench_tests transfer_faults_module)

# Only standalone.sh builds this. The target tells the linter how.
add_library(transfer_consumer OBJECT EXCLUDE_FROM_ALL consumer/round_trip.cpp)
target_link_libraries(transfer_consumer PRIVATE copysim::copy_engine)

add_test(NAME transfer.standalone
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/standalone.sh $<TARGET_FILE:copysim>)
set_tests_properties(transfer.standalone PROPERTIES TIMEOUT 300 PROCESSORS 2)
