option(COPYSIM_FUZZ "Link the fuzz targets with clang's libFuzzer" OFF)

# Otherwise they are only compiled, which keeps them in step with the code.
function(fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(COPYSIM_FUZZ)
    add_executable(fuzz_${name} ${name}.cpp ${arg_SOURCES})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES})
endfunction()

pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

fuzz_target(packets LIBRARIES copysim_model)
fuzz_target(traces LIBRARIES copysim_traces)
fuzz_target(code_objects SOURCES ${PROJECT_SOURCE_DIR}/hsa_shim/runtime/code_object.cpp
            LIBRARIES copysim_machine hsa_headers PkgConfig::LIBELF)
target_include_directories(fuzz_code_objects PRIVATE ${PROJECT_SOURCE_DIR})
fuzz_target(logs LIBRARIES copysim_accuracy)
