assay_list(backends.inc backends/*.c)
assay_library(assay_executor assay_common assay_agent_wire PkgConfig::SECCOMP PkgConfig::ARCHIVE)
