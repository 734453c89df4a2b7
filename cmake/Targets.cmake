# Everything that ships, without the tests.
add_custom_target(programs)

# assay_library(NAME [LIBRARY...]): every source below this folder except main.c.
function(assay_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY ASSAY_LIBRARIES ${name})
endfunction()

# assay_program(NAME SOURCES file... [LIBRARIES library...]): built into bin/ and installed.
function(assay_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  add_dependencies(programs ${name})
  install(TARGETS ${name})
endfunction()

# assay_static_program(NAME SOURCE...): a program that runs where no library of ours exists.
function(assay_static_program name)
  assay_program(${name} SOURCES ${ARGN})
  set_target_properties(${name} PROPERTIES NO_SANITIZE ON POSITION_INDEPENDENT_CODE OFF)
  target_link_options(${name} PRIVATE -static)
endfunction()
