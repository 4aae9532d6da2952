# In every process of a run. It does nothing until a simulator is attached.
copysim_component(copysim_preload SHARED
  hooks/clock_hooks.cpp
  hooks/deep_binding.cpp
  hooks/early_start.cpp
  hooks/file_hooks.cpp
  hooks/fortified_hooks.cpp
  hooks/heap_hooks.cpp
  hooks/inherited_environment.cpp
  hooks/io_hooks.cpp
  hooks/loader_hooks.cpp
  hooks/memory_hooks.cpp
  hooks/private_heap.cpp
  hooks/process_hooks.cpp
  hooks/program_heap.cpp
  hooks/signal_hooks.cpp
  hooks/simulator.cpp
  hooks/sync_hooks.cpp
  hooks/thread_hooks.cpp)
copysim_without_cxx_library(copysim_preload)
target_link_libraries(copysim_preload PRIVATE copysim_common)
# With -O2 the heap hooks end in jumps, and LeakSanitizer goes by who called malloc.
target_compile_options(copysim_preload PRIVATE -O2 -fno-builtin -ftls-model=initial-exec)

# Loaded when a process opens a GPU. It holds that process's one copy of the model.
copysim_component(copysim_simulator SHARED
  captured_call.cpp
  page_guard.cpp
  poll_detector.cpp
  program_hooks.cpp
  scheduler.cpp
  scheduler_threads.cpp
  session.cpp
  spin_detector.cpp
  task_state.cpp
  time_stamp_counter.cpp
  traps.cpp
  watchdog.cpp)
target_link_libraries(copysim_simulator
  PUBLIC copysim_preload fmt::fmt
  PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,copysim_model,copysim_checker> Threads::Threads)
target_include_directories(copysim_simulator
  PUBLIC $<TARGET_PROPERTY:copysim_checker,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_options(copysim_simulator PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
