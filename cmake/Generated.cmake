set(ASSAY_GENERATED ${PROJECT_BINARY_DIR}/generated)

# assay_list(HEADER GLOB): a header with a line ENTRY(stem) for each file that matches, so that
# adding a file is all it takes to add a command, a driver or a back end.
function(assay_list header glob)
  file(GLOB files CONFIGURE_DEPENDS ${glob})
  set(text "")
  foreach(path IN LISTS files)
    cmake_path(GET path STEM stem)
    string(APPEND text "ENTRY(${stem})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${ASSAY_GENERATED}/${header} CONTENT "${text}" @ONLY)
endfunction()

# assay_embed(TARGET SYMBOL BASE GLOB...): the files below BASE that match, as
# `const struct embedded_file SYMBOL[]` (common/embedded.h), named by their paths from BASE.
function(assay_embed target symbol base)
  list(TRANSFORM ARGN PREPEND ${base}/ OUTPUT_VARIABLE globs)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${globs})
  set(output ${ASSAY_GENERATED}/${symbol}.c)
  file(CONFIGURE OUTPUT ${output}.list CONTENT "${files}" @ONLY)
  add_custom_command(OUTPUT ${output} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DSYMBOL=${symbol} -DBASE=${base}
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${files} ${output}.list ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  target_sources(${target} PRIVATE ${output})
endfunction()
