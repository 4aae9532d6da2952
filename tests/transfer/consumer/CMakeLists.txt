# A project that knows only the installed package.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
find_package(copysim_transfer 0.1 REQUIRED)
add_executable(round_trip round_trip.cpp)
target_link_libraries(round_trip PRIVATE copysim::copy_engine)
