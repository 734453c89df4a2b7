assay_library(assay_common PkgConfig::JANSSON PkgConfig::PCRE2 PkgConfig::OPENSSL
              PkgConfig::UTF8PROC PkgConfig::CURL PkgConfig::EVENT Threads::Threads m)
assay_embed(assay_common poison_rule_files ${CMAKE_CURRENT_SOURCE_DIR}/poison rules/*.json)
