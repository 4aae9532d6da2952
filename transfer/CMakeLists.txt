# Builds as part of copysim, or alone against any ROCm: cmake -S transfer -B build-transfer
cmake_minimum_required(VERSION 3.21)
project(copysim_transfer VERSION 0.1.0 LANGUAGES CXX)

option(COPYSIM_BENCH "Build the measuring program, which needs fmt, CLI11 and nlohmann-json" ON)
set(COPYSIM_HCC_PREFIX "" CACHE PATH "An installation of hcc 2.7.2, for the bench's --engine hcc")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(COPYSIM_SHARED_DIR "" CACHE PATH "Folder whose upstream/ holds unpinned_copy_engine.h")
endif()
if(NOT COPYSIM_BIN_DIR)
  set(COPYSIM_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
  set(COPYSIM_LIB_DIR ${PROJECT_BINARY_DIR}/lib/copysim)
endif()
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(CopysimHsa REQUIRED)
find_package(Threads REQUIRED)

add_library(copysim_copy_engine STATIC engine/copy_engine.cpp engine/staging_ring.cpp)
add_library(copysim::copy_engine ALIAS copysim_copy_engine)
set_target_properties(copysim_copy_engine PROPERTIES
  EXPORT_NAME copy_engine POSITION_INDEPENDENT_CODE ON)
target_compile_features(copysim_copy_engine PUBLIC cxx_std_20)
target_include_directories(copysim_copy_engine
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(copysim_copy_engine PUBLIC copysim::hsa PRIVATE Threads::Threads)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/copysim_transfer)
set(version_file ${PROJECT_BINARY_DIR}/copysim_transfer-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion)
install(TARGETS copysim_copy_engine EXPORT copysim_transfer-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/copysim TYPE INCLUDE)
install(EXPORT copysim_transfer-targets NAMESPACE copysim:: DESTINATION ${package_dir})
install(FILES cmake/copysim_transfer-config.cmake cmake/FindCopysimHsa.cmake ${version_file}
        DESTINATION ${package_dir})

if(COPYSIM_BENCH)
  add_subdirectory(bench)
endif()
