get_property(libraries GLOBAL PROPERTY ASSAY_LIBRARIES)

# NAME.c becomes replay_NAME, which runs corpus/NAME as the test corpus/NAME.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(replay_${name} ${source} support/replay.c)
  target_link_libraries(replay_${name} PRIVATE ${libraries})
  set_target_properties(replay_${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME corpus/${name} COMMAND replay_${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  set_tests_properties(corpus/${name} PROPERTIES LABELS corpus TIMEOUT 300)
endforeach()

# scripts/fuzz builds these for its engines. Here they get the project's warnings, and are tested.
file(GLOB flawed CONFIGURE_DEPENDS flawed/*.c)
add_library(fuzz_parts OBJECT support/mutator_afl.c support/mutator_libfuzzer.c ${flawed})
target_link_libraries(fuzz_parts PRIVATE ${libraries})
target_sources(test_mutate_json PRIVATE support/mutate_json.c)
