assay_library(assay_gateway assay_http assay_common)
assay_program(assay-gateway SOURCES main.c LIBRARIES assay_gateway)
assay_flawed_program(assay-gateway gateway)
