# Each program is built for the system's HIP, and as NAME-hip6 for HIP 6.3.3 if that is here.
function(hip_test_program name source)
  set(common SOURCE ${source} GPUS ${COPYSIM_GPU_TARGETS}
             OPTIONS -I${CMAKE_CURRENT_SOURCE_DIR} -Wno-unused-result
             DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/test_common.h)
  copysim_hip_program(${name}_hip5 OUTPUT ${COPYSIM_TEST_PROGRAMS}/${name}-hip5 ${common})
  if(EXISTS ${COPYSIM_HIP6_PREFIX}/lib/libamdhip64.so.6)
    copysim_hip_program(${name}_hip6 OUTPUT ${COPYSIM_TEST_PROGRAMS}/${name}-hip6
                        RUNTIME ${COPYSIM_HIP6_PREFIX} ${common})
  endif()
endfunction()

foreach(name copies kernels streams)
  hip_test_program(${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.hip)
endforeach()

set(upstream_test ${COPYSIM_SHARED_DIR}/upstream/d2dMemCpyWithPinnedHostMemory.cpp)
if(EXISTS ${upstream_test})
  hip_test_program(two_gpus ${upstream_test})
endif()
