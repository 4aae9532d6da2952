cmake_minimum_required(VERSION 3.25)
project(copysim VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

option(COPYSIM_TESTS "Build the tests and benchmarks" ON)
option(COPYSIM_WERROR "Treat compiler warnings as errors" OFF)
set(COPYSIM_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH
  "Folder whose upstream/ holds third-party files that copysim can run")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Components)
include(GpuCode)

find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(common)
add_subdirectory(traces)
add_subdirectory(model/machine)
add_subdirectory(model)
add_subdirectory(preload)
add_subdirectory(hsa_shim)
add_subdirectory(transfer)
add_subdirectory(cli)
add_subdirectory(examples)

if(COPYSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
