set(COPYSIM_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(COPYSIM_LIB_DIR ${PROJECT_BINARY_DIR}/lib/copysim)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${COPYSIM_LIB_DIR})

# Fused multiply-adds would make simulated times depend on the host's CPU.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    -fno-semantic-interposition $<$<BOOL:${COPYSIM_WERROR}>:-Werror>)
# GCC 12 reports overlaps in ordinary std::string code (its bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(CMAKE_UNITY_BUILD)
  # GCC takes the sources of a unity build for headers.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
add_link_options(LINKER:--as-needed)

# Lets `target`, and whatever links it, include the current folder by its path from the root.
# No other folder becomes visible, so an include that breaks the layering does not compile.
function(copysim_expose_folder target scope)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  get_filename_component(parent ${root}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()

# A library whose headers are the current folder.
function(copysim_component target type)
  add_library(${target} ${type} ${ARGN})
  if(type STREQUAL INTERFACE)
    copysim_expose_folder(${target} INTERFACE)
  else()
    copysim_expose_folder(${target} PUBLIC)
  endif()
endfunction()

# Keeps the C++ library out of something that is loaded into every process. The system's libstdc++
# would shadow the newer one that some HIP releases bring with them.
function(copysim_without_cxx_library target)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics
                                           -fasynchronous-unwind-tables -U_FORTIFY_SOURCE)
  # A sanitizer calls the hooks while it starts, before it could check them.
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)
endfunction()

# Adds `std::span<const EmbeddedFile> function()` to `target`: the given files, named by their stems.
function(copysim_embed target function)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} "-DFILES=${ARGN}" -DOUTPUT=${source} -P ${script}
    DEPENDS ${ARGN} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
