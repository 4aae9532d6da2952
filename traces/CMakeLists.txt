find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)

copysim_component(copysim_traces STATIC
  completion.cpp
  copy_finder.cpp
  json_buffer.cpp
  json_text.cpp
  packed_record.cpp
  process_log.cpp
  profile.cpp
  qpu_summary.cpp
  qpu_totals.cpp
  recorder.cpp
  results.cpp
  rocprof.cpp
  summary.cpp
  summary_json.cpp
  summary_table.cpp
  timeline.cpp
  trace_reader.cpp
  trace_writer.cpp)
target_link_libraries(copysim_traces
  PUBLIC copysim_events fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json simdjson::simdjson)
