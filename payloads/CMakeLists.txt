# The probe is linked statically, and embedded in mcp-assay. With musl it is small enough to be
# sent to a remote tool inside one argument; with glibc it works wherever it can be put as a file.
find_program(ASSAY_PROBE_COMPILER NAMES musl-gcc ${CMAKE_C_COMPILER})
file(GLOB sources CONFIGURE_DEPENDS probe/*.c)
file(GLOB headers CONFIGURE_DEPENDS probe/*.h)
set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe)
add_custom_command(OUTPUT ${probe} DEPENDS ${sources} ${headers} VERBATIM
  COMMAND ${ASSAY_PROBE_COMPILER} -std=c17 -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR} -Os -static -s
          -fno-asynchronous-unwind-tables -Wl,--gc-sections,-z,noseparate-code
          ${sources} -o ${probe})

# The same sources under the project's warnings, and for the linters.
add_library(assay_probe_checked OBJECT ${sources})

set(embedded ${ASSAY_GENERATED}/probe_files.c)
file(CONFIGURE OUTPUT ${embedded}.list CONTENT "${probe}" @ONLY)
add_custom_command(OUTPUT ${embedded} DEPENDS ${probe} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -DSYMBOL=probe_files
          -DBASE=${CMAKE_CURRENT_BINARY_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
add_library(assay_probe STATIC ${embedded})
