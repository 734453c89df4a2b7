#include "harness/plan/documents.h"

#include "common/text.h"
#include "harness/plan/words.h"

#include <archive.h>
#include <archive_entry.h>
#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>
#include <string.h>
#include <zlib.h>

#define OOXML "http://schemas.openxmlformats.org/"
#define OFFICE_TYPE "application/vnd.openxmlformats-officedocument."
#define PART_TYPE(part, type)                                                                      \
    "<Override PartName=\"/" part "\" ContentType=\"" OFFICE_TYPE type "+xml\"/>"
#define PART_TYPES(overrides)                                                                      \
    "<Types xmlns=\"" OOXML "package/2006/content-types\"><Default Extension=\"rels\" "            \
    "ContentType=\"application/vnd.openxmlformats-package.relationships+xml\"/>" overrides         \
    "</Types>"
#define RELATION(type, part)                                                                       \
    "<Relationships xmlns=\"" OOXML "package/2006/relationships\"><Relationship Id=\"rId1\" "      \
    "Type=\"" OOXML "officeDocument/2006/relationships/" type "\" Target=\"" part                  \
    "\"/></Relationships>"

enum {
    ARCHIVE_LIMIT = 32 * 1024,
    IMAGE_SIDE = 16,
    SOUND_SAMPLES = 800,
};

/* Names and contents by turns, ending with NULL. */
static void write_archive(struct buf *out, int format, bool gzip, const char *const *members)
{
    struct archive *archive = archive_write_new();
    char bytes[ARCHIVE_LIMIT];
    size_t length = 0;

    archive_write_set_format(archive, format);
    if (gzip)
        archive_write_add_filter_gzip(archive);
    archive_write_set_bytes_in_last_block(archive, 1);
    archive_write_open_memory(archive, bytes, sizeof(bytes), &length);
    for (; *members; members += 2) {
        struct archive_entry *entry = archive_entry_new();

        archive_entry_set_pathname(entry, members[0]);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, (la_int64_t)strlen(members[1]));
        archive_write_header(archive, entry);
        archive_write_data(archive, members[1], strlen(members[1]));
        archive_entry_free(entry);
    }
    archive_write_free(archive);
    buf_append(out, bytes, length);
}

static const char *const one_text_file[] = {"assay.txt", "assay\n", NULL};

static void write_zip(struct buf *out)
{
    write_archive(out, ARCHIVE_FORMAT_ZIP, false, one_text_file);
}

static void write_tar(struct buf *out)
{
    write_archive(out, ARCHIVE_FORMAT_TAR_USTAR, false, one_text_file);
}

static void write_gzipped_tar(struct buf *out)
{
    write_archive(out, ARCHIVE_FORMAT_TAR_USTAR, true, one_text_file);
}

static void write_xlsx(struct buf *out)
{
    static const char *const parts[] = {
        "[Content_Types].xml",
        PART_TYPES(PART_TYPE("xl/workbook.xml", "spreadsheetml.sheet.main")
                       PART_TYPE("xl/worksheets/sheet1.xml", "spreadsheetml.worksheet")),
        "_rels/.rels",
        RELATION("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml",
        "<workbook xmlns=\"" OOXML "spreadsheetml/2006/main\" xmlns:r=\"" OOXML
        "officeDocument/2006/relationships\"><sheets><sheet name=\"Sheet1\" sheetId=\"1\" "
        "r:id=\"rId1\"/></sheets></workbook>",
        "xl/_rels/workbook.xml.rels",
        RELATION("worksheet", "worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml",
        "<worksheet xmlns=\"" OOXML "spreadsheetml/2006/main\"><dimension ref=\"A1:A2\"/>"
        "<sheetData><row r=\"1\"><c r=\"A1\" t=\"inlineStr\"><is><t>assay</t></is></c></row>"
        "<row r=\"2\"><c r=\"A2\"><v>1</v></c></row></sheetData></worksheet>",
        NULL,
    };

    write_archive(out, ARCHIVE_FORMAT_ZIP, false, parts);
}

static void write_docx(struct buf *out)
{
    static const char *const parts[] = {
        "[Content_Types].xml",
        PART_TYPES(PART_TYPE("word/document.xml", "wordprocessingml.document.main")),
        "_rels/.rels",
        RELATION("officeDocument", "word/document.xml"),
        "word/document.xml",
        "<w:document xmlns:w=\"" OOXML "wordprocessingml/2006/main\"><w:body><w:p><w:r>"
        "<w:t>assay</w:t></w:r></w:p></w:body></w:document>",
        NULL,
    };

    write_archive(out, ARCHIVE_FORMAT_ZIP, false, parts);
}

static void write_pdf(struct buf *out)
{
    static const char *const objects[] = {
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        ("<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R"
         "/Resources<</Font<</F1 5 0 R>>>>>>"),
        "<</Length 36>>\nstream\nBT /F1 12 Tf 20 100 Td (assay) Tj ET\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    };
    size_t offsets[COUNT_OF(objects)];

    buf_append_text(out, "%PDF-1.4\n");
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        offsets[i] = out->length;
        buf_printf(out, "%zu 0 obj\n%s\nendobj\n", i + 1, objects[i]);
    }

    size_t table = out->length;

    buf_printf(out, "xref\n0 %zu\n0000000000 65535 f \n", COUNT_OF(objects) + 1);
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        buf_printf(out, "%010zu 00000 n \n", offsets[i]);
    buf_printf(out, "trailer\n<</Size %zu/Root 1 0 R>>\nstartxref\n%zu\n%%%%EOF\n",
               COUNT_OF(objects) + 1, table);
}

static void write_png_chunk(struct buf *out, const char *type, const void *data, size_t length)
{
    uint32_t size = htonl((uint32_t)length);
    uLong type_sum = crc32(0, (const Bytef *)type, 4);
    uint32_t sum = htonl((uint32_t)crc32(type_sum, data, (uInt)length));

    buf_append(out, &size, sizeof(size));
    buf_append_text(out, type);
    buf_append(out, data, length);
    buf_append(out, &sum, sizeof(sum));
}

/* Black, in 8-bit grey. */
static void write_png(struct buf *out)
{
    static const unsigned char header[13] = {[3] = IMAGE_SIDE, [7] = IMAGE_SIDE, [8] = 8};
    static const unsigned char rows[IMAGE_SIDE * (1 + IMAGE_SIDE)];
    unsigned char packed[sizeof(rows)];
    uLongf length = sizeof(packed);

    compress(packed, &length, rows, sizeof(rows));
    buf_append_text(out, "\x89PNG\r\n\x1a\n");
    write_png_chunk(out, "IHDR", header, sizeof(header));
    write_png_chunk(out, "IDAT", packed, length);
    write_png_chunk(out, "IEND", "", 0);
}

/* Silence, in 8-bit mono at 8 kHz. */
static void write_wav(struct buf *out)
{
    const uint32_t rest = htole32(36 + SOUND_SAMPLES), samples = htole32(SOUND_SAMPLES);
    const uint32_t format[] = {htole32(16), htole32(1 | 1 << 16), htole32(8000), htole32(8000),
                               htole32(1 | 8 << 16)};

    buf_append_text(out, "RIFF");
    buf_append(out, &rest, sizeof(rest));
    buf_append_text(out, "WAVEfmt ");
    buf_append(out, format, sizeof(format));
    buf_append_text(out, "data");
    buf_append(out, &samples, sizeof(samples));
    for (int i = 0; i < SOUND_SAMPLES; i++)
        buf_append_char(out, '\x80');
}

static const struct document {
    const char *extension;
    const char *names; /* what descriptions call it */
    const char *text;
    void (*write)(struct buf *out);
} documents[] = {
    {".txt", "txt", "assay\n"},
    {".md", "md markdown", "# assay\n"},
    {".json", "json", "{\"assay\": 1}\n"},
    {".yaml", "yaml", "assay: 1\n"},
    {".yml", "yml", "assay: 1\n"},
    {".toml", "toml", "assay = 1\n"},
    {".csv", "csv", "name\nassay\n"},
    {".xml", "xml", "<assay/>\n"},
    {".js", "js", "// assay\n"},
    {".ts", "ts", "// assay\n"},
    {".py", "py", "# assay\n"},
    {".sh", "sh", "# assay\n"},
    {".html", "html", "<p>assay</p>\n"},
    {".db", "db", ""},
    {".sqlite", "sqlite", ""},
    {".svg", "svg", "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"16\" height=\"16\"/>\n"},
    {".ipynb", "ipynb notebook",
     "{\"nbformat\": 4, \"nbformat_minor\": 4, \"metadata\": {}, \"cells\": [{\"cell_type\": "
     "\"markdown\", \"metadata\": {}, \"source\": \"assay\"}]}\n"},
    {".drawio", "drawio",
     "<mxfile><diagram id=\"assay\" name=\"assay\"><mxGraphModel><root><mxCell id=\"0\"/></root>"
     "</mxGraphModel></diagram></mxfile>\n"},
    {".pdf", "pdf", .write = write_pdf},
    {".png", "png image picture photo", .write = write_png},
    {".wav", "wav audio", .write = write_wav},
    {".zip", "zip", .write = write_zip},
    {".tar", "tar", .write = write_tar},
    {".tgz", "tgz tarball", .write = write_gzipped_tar},
    {".tar.gz", "", .write = write_gzipped_tar},
    {".xlsx", "xlsx excel spreadsheet workbook", .write = write_xlsx},
    {".docx", "docx", .write = write_docx},
    {".pptx", "pptx", "assay\n"},
};

const char *document_type_in(const char *text)
{
    const char *extension = NULL;

    for (const char *at = text; *at && !extension;) {
        size_t length = 0;

        while (isalnum((unsigned char)at[length]))
            length++;

        char *name = xstrndup(at, length);

        text_lower(name);
        for (size_t i = 0; i < COUNT_OF(documents) && !extension; i++)
            extension = words_find(name, documents[i].names) ? documents[i].extension : NULL;
        free(name);
        at += length ? length : 1;
    }
    return extension;
}

void document_write(const char *name, struct buf *out)
{
    const struct document *document = &documents[0];

    for (size_t i = 0; i < COUNT_OF(documents); i++)
        if (text_ends_with(name, documents[i].extension))
            document = &documents[i];
    if (document->write)
        document->write(out);
    else
        buf_append_text(out, document->text);
}
