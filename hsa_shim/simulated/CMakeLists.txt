# What our runtime and real ROCr on the model have in common.
copysim_component(copysim_hsa_simulated STATIC  signal_waits.cpp)
target_link_libraries(copysim_hsa_simulated PUBLIC copysim_simulator copysim_hsa_front)
