find_package(nlohmann_json REQUIRED)
find_file(COPYSIM_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED NO_CMAKE_FIND_ROOT_PATH
          DOC "Chart.js 3, which reports embed")

copysim_component(copysim_report STATIC
  drawings.cpp
  observations.cpp
  page.cpp
  run_page.cpp
  source_lines.cpp
  sweep_page.cpp
  usage.cpp)
copysim_embed(copysim_report report_assets
  ${COPYSIM_CHART_JS} ${CMAKE_CURRENT_SOURCE_DIR}/draw.js ${CMAKE_CURRENT_SOURCE_DIR}/style.css)
target_link_libraries(copysim_report PUBLIC copysim_sweep PRIVATE nlohmann_json::nlohmann_json)
