assay_library(assay_reports assay_common)
assay_embed(assay_reports report_files ${PROJECT_SOURCE_DIR}/reports catalogue.json page/*.css page/*.js)
assay_embed(assay_reports report_schemas ${PROJECT_SOURCE_DIR}/schemas findings.schema.json)
