copysim_test_suite(unit_tests
  SOURCES fabric_test.cpp gfx9_test.cpp machine_test.cpp sdma_engine_test.cpp traces_test.cpp
  LIBRARIES copysim_model copysim_test_support nlohmann_json::nlohmann_json rapidcheck)
