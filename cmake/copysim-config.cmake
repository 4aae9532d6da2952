# find_package(copysim) defines copysim::copysim, the command, and the function that adds a
# regression test. The component `transfer` adds copysim::copy_engine, which needs HSA's headers.
include(${CMAKE_CURRENT_LIST_DIR}/copysim-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/CopysimCheck.cmake)

foreach(component IN LISTS copysim_FIND_COMPONENTS)
  if(component STREQUAL transfer)
    find_package(copysim_transfer CONFIG PATHS ${CMAKE_CURRENT_LIST_DIR}/.. NO_DEFAULT_PATH)
  endif()
  if(copysim_FIND_REQUIRED_${component} AND NOT copysim_${component}_FOUND)
    set(copysim_FOUND FALSE)
    set(copysim_NOT_FOUND_MESSAGE "copysim's component '${component}' was not found")
  endif()
endforeach()
