# A project that knows only the installed package. scripts/check-package supplies its source.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
find_package(copysim 0.1 REQUIRED COMPONENTS transfer)
add_executable(round_trip round_trip.cpp)
target_link_libraries(round_trip PRIVATE copysim::copy_engine)

enable_testing()
copysim_add_check(NAME copies BASELINE ${PROJECT_BINARY_DIR}/baseline.json COMMAND round_trip
                  TOLERANCE 0)
