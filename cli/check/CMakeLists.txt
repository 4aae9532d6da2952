find_package(nlohmann_json REQUIRED)

copysim_component(copysim_check STATIC comparison.cpp explanation.cpp formats.cpp slower_lines.cpp)
target_link_libraries(copysim_check PUBLIC copysim_traces PRIVATE nlohmann_json::nlohmann_json)
