find_library(HTTP_PARSER_LIBRARY http_parser REQUIRED)
assay_library(assay_http assay_common ${HTTP_PARSER_LIBRARY})
