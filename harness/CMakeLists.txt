assay_list(commands.inc cli/commands/*.c)
assay_list(drivers.inc drivers/*.c)
assay_list(services.inc services/*.c)
assay_list(sources.inc inject/sources/*.c)

assay_library(assay_harness assay_common PkgConfig::JWT $<TARGET_NAME_IF_EXISTS:assay_reports>)
target_link_libraries(assay_harness PUBLIC assay_probe PkgConfig::ARCHIVE PkgConfig::SECCOMP)
assay_embed(assay_harness builtin_checks ${PROJECT_SOURCE_DIR}/payloads *.json)
assay_program(mcp-assay SOURCES main.c LIBRARIES assay_harness)
