add_subdirectory(api)
add_subdirectory(runtime)
