# What users tell the checker. The command validates it, and the simulator acts on it.
copysim_component(copysim_check_options STATIC check_options.cpp injection.cpp suppressions.cpp)
target_link_libraries(copysim_check_options PUBLIC copysim_common PRIVATE fmt::fmt)
