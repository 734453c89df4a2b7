pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
get_property(libraries GLOBAL PROPERTY ASSAY_LIBRARIES)

add_library(assay_test_support STATIC support/unit.c)
target_link_libraries(assay_test_support PUBLIC PkgConfig::CMOCKA ${libraries})

# unit/AREA/test_NAME.c becomes the target test_NAME and the test unit/AREA/test_NAME.
file(GLOB_RECURSE units CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/test_*.c)
foreach(source IN LISTS units)
  cmake_path(GET source STEM program)
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE name)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE assay_test_support)
  target_compile_options(${program} PRIVATE -Wno-conversion -Wno-unused-parameter)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${program} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300
                       ENVIRONMENT ASSAY_BIN=${PROJECT_BINARY_DIR}/bin)
endforeach()

foreach(suite e2e slow)
  file(GLOB scripts CONFIGURE_DEPENDS ${suite}/*.test.mjs)
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    add_test(NAME ${suite}/${name} COMMAND node ${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${suite}/${name} PROPERTIES LABELS ${suite} TIMEOUT 900
                         ENVIRONMENT ASSAY_BIN=${PROJECT_BINARY_DIR}/bin)
  endforeach()
endforeach()
