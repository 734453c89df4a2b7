assay_library(assay_common PkgConfig::JANSSON PkgConfig::PCRE2 PkgConfig::OPENSSL
              PkgConfig::UTF8PROC PkgConfig::CURL PkgConfig::EVENT Threads::Threads m)
