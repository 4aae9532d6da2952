find_package(nlohmann_json REQUIRED)

copysim_component(copysim_sweep STATIC
  axis.cpp
  crossovers.cpp
  evaluator.cpp
  findings.cpp
  jobs.cpp
  slurm.cpp
  subject.cpp
  tables.cpp)
target_link_libraries(copysim_sweep
  PUBLIC copysim_check copysim_cli_support
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
