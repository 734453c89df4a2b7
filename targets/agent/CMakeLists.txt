# The wire format is linked into the host as well. The agent compiles it again, without sanitizers.
add_library(assay_agent_wire STATIC protocol.c channel.c)
target_link_libraries(assay_agent_wire PUBLIC PkgConfig::EVENT)
set_property(GLOBAL APPEND PROPERTY ASSAY_LIBRARIES assay_agent_wire)

file(GLOB sources CONFIGURE_DEPENDS *.c)
assay_static_program(assay-agent ${sources})
target_include_directories(assay-agent PRIVATE ${EVENT_INCLUDE_DIRS})
target_link_directories(assay-agent PRIVATE ${EVENT_LIBRARY_DIRS})
target_link_libraries(assay-agent PRIVATE event)
