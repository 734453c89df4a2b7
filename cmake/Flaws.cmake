# assay_flawed_program(PROGRAM FOLDER): PROGRAM-flawed is PROGRAM plus targets/flawed/FOLDER/*.c.
# Each __wrap_NAME there replaces NAME at link time, for callers in other files than NAME's own.
function(assay_flawed_program program folder)
  set(flawed ${PROJECT_SOURCE_DIR}/targets/flawed)
  file(GLOB flaws CONFIGURE_DEPENDS ${flawed}/${folder}/*.c)
  get_target_property(sources ${program} SOURCES)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  assay_program(${program}-flawed SOURCES ${sources} ${flaws} ${flawed}/flaw.c
                LIBRARIES ${libraries})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${flaws})
  set(wrapped "")
  foreach(path IN LISTS flaws)
    file(READ ${path} text)
    string(REGEX MATCHALL "FLAW_REPLACES\\([a-z0-9_]+" found "${text}")
    list(APPEND wrapped ${found})
  endforeach()
  list(TRANSFORM wrapped REPLACE "FLAW_REPLACES\\(" "LINKER:--wrap=")
  target_link_options(${program}-flawed PRIVATE ${wrapped})
endfunction()
