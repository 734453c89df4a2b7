assay_program(assay-hostile SOURCES main.c LIBRARIES assay_common)
assay_embed(assay-hostile hostile_files ${CMAKE_CURRENT_SOURCE_DIR} *.json)
