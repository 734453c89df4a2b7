assay_library(assay_egress assay_http)
assay_program(assay-egress SOURCES main.c LIBRARIES assay_egress)
assay_flawed_program(assay-egress egress)
