set(THRESH_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wmissing-prototypes
    $<$<BOOL:${THRESH_WERROR}>:-Werror>)

# thresh_layer(NAME [EXCLUDE REGEX]): the current folder's sources as the static library NAME.
#
# Its headers are reached as "FOLDER/file.h" through a private link to that one folder, never through the
# project's root, so including a layer that is not linked fails to compile.
function(thresh_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" EXCLUDE "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.h)
  if(layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${layer_EXCLUDE})
  endif()
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_compile_options(${name} PRIVATE ${THRESH_WARNINGS})

  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(window ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${window})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${window}/${folder} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${window})
endfunction()

# thresh_program(NAME SOURCE...): an executable with the project's warnings.
function(thresh_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE ${THRESH_WARNINGS})
endfunction()
