# copysim_add_check(NAME name BASELINE file COMMAND program [argument]...
#                   [MACHINE machine] [SET key=value...] [TOLERANCE percent|metric=percent...]
#                   [RANGE roctx-range] [TIMING_ONLY] [OUTPUT_DIR folder])
#
# Adds the tests `name.run`, which runs the program under copysim, and `name`, which compares that run
# with the baseline. The program may be an executable target. Building the target `name-update`
# rewrites the baseline, and `copysim-update-baselines` all of them.
function(copysim_add_check)
  cmake_parse_arguments(PARSE_ARGV 0 arg "TIMING_ONLY" "NAME;BASELINE;MACHINE;OUTPUT_DIR;RANGE"
                        "COMMAND;SET;TOLERANCE")
  if(NOT arg_NAME OR NOT arg_BASELINE OR NOT arg_COMMAND OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "copysim_add_check needs NAME, BASELINE and COMMAND; it was given: ${ARGV}")
  endif()
  if(TARGET copysim::copysim)
    set(copysim $<TARGET_FILE:copysim::copysim>)
  else()
    find_program(COPYSIM_EXECUTABLE copysim REQUIRED)
    set(copysim ${COPYSIM_EXECUTABLE})
  endif()

  get_filename_component(baseline ${arg_BASELINE} ABSOLUTE)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/copysim/${arg_NAME})
  if(arg_OUTPUT_DIR)
    get_filename_component(output ${arg_OUTPUT_DIR} ABSOLUTE BASE_DIR ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  list(POP_FRONT arg_COMMAND program)
  if(TARGET ${program})
    set(program $<TARGET_FILE:${program}>)
  endif()
  list(TRANSFORM arg_SET PREPEND --set=)
  list(TRANSFORM arg_TOLERANCE PREPEND --tolerance=)
  set(range "")
  if(DEFINED arg_RANGE)
    set(range "--range=${arg_RANGE}")
  endif()
  set(run ${copysim} run -o ${output} ${arg_SET})
  if(arg_MACHINE AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${arg_MACHINE})
    list(APPEND run -m ${CMAKE_CURRENT_SOURCE_DIR}/${arg_MACHINE})
  elseif(arg_MACHINE)
    list(APPEND run -m ${arg_MACHINE})
  endif()
  if(arg_TIMING_ONLY)
    list(APPEND run --timing-only)
  endif()
  list(APPEND run -- ${program} ${arg_COMMAND})

  add_test(NAME ${arg_NAME}.run COMMAND ${run})
  add_test(NAME ${arg_NAME}
    COMMAND ${copysim} check ${baseline} ${output} ${arg_TOLERANCE} ${range} --name ${arg_NAME}
            --junit ${output}/check.xml --markdown ${output}/check.md
            --benchmark-json ${output}/benchmark.json)
  set_tests_properties(${arg_NAME}.run PROPERTIES FIXTURES_SETUP copysim.${arg_NAME} LABELS copysim)
  set_tests_properties(${arg_NAME} PROPERTIES FIXTURES_REQUIRED copysim.${arg_NAME} LABELS copysim)

  add_custom_target(${arg_NAME}-update
    COMMAND ${run}
    COMMAND ${copysim} check --update ${baseline} ${output} ${range}
    VERBATIM)
  if(NOT TARGET copysim-update-baselines)
    add_custom_target(copysim-update-baselines)
  endif()
  add_dependencies(copysim-update-baselines ${arg_NAME}-update)
endfunction()
