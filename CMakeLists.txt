cmake_minimum_required(VERSION 3.22)
project(mcp-assay VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Security test harness for MCP gateways, servers and sandboxes")

option(ASSAY_TESTS "Build the tests" OFF)
option(ASSAY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ASSAY_WERROR "Treat warnings as errors" ${ASSAY_TESTS})

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Generated.cmake)
include(cmake/Flaws.cmake)

add_subdirectory(common)
file(GLOB parts CONFIGURE_DEPENDS reports/CMakeLists.txt payloads/CMakeLists.txt
     targets/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(harness)
include(cmake/Package.cmake)

if(ASSAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(fuzzers)
endif()
