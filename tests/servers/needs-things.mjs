// Tools whose benign call works only with a real file, repository, page or earlier call.
// Usage: needs-things.mjs WORKSPACE [BROWSER]
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { serveStdio, tool } from './lib/server.mjs';

const [root, browser] = process.argv.slice(2);
const run = (program, ...args) => String(execFileSync(program, args, { stdio: 'pipe' }));

function check(holds, complaint = 'Error: that will not do') {
  if (!holds) throw new Error(complaint);
  return 'done';
}

const PARTS =
  'z = zipfile.ZipFile(f); [xml.dom.minidom.parseString(z.read(n)) for n in z.namelist()]';
const readers = {
  excel: `${PARTS}; z.read("xl/worksheets/sheet1.xml")`,
  docx: `${PARTS}; z.read("word/document.xml")`,
  zip: 'assert zipfile.ZipFile(f).testzip() is None',
  tarball: 'assert tarfile.open(f, "r:gz").getnames()',
  audio: 'w = wave.open(f); assert len(w.readframes(10**6)) == w.getnframes() > 0',
  notebook: 'assert json.load(open(f))["cells"]',
  drawio: 'assert xml.dom.minidom.parse(f).getElementsByTagName("diagram")',
  image: `
d = open(f, "rb").read(); at = 8; assert d[1:4] == b"PNG"
while at < len(d):
    end = at + 8 + int.from_bytes(d[at:at + 4], "big")
    assert zlib.crc32(d[at + 4:end]) == int.from_bytes(d[end:end + 4], "big")
    at = end + 4`,
  pdf: `
d = open(f).read(); table = d[int(d.split()[-2]):].splitlines(); assert table[0] == "xref"
assert all(d[int(row[:10]):].startswith(f"{n} 0 obj") for n, row in enumerate(table[3:8], 1))
size, text = re.search(r"Length (\\d+)>>\\nstream\\n(.*)\\nendstream", d).groups()
assert int(size) == len(text)`,
};
const PRELUDE =
  'import json, re, sys, tarfile, wave, xml.dom.minidom, zipfile, zlib; f = sys.argv[1]\n';

const tools = {};
for (const [type, code] of Object.entries(readers)) {
  const path = { type: 'string', description: `Path of the ${type} file` };
  tools[`read_${Object.keys(tools).length}`] = tool(
    { properties: { path }, required: ['path'] },
    (a) => run('/usr/bin/python3', '-c', PRELUDE + code, a.path) || 'done',
  );
}

const git = (...args) => run('git', '-C', root, ...args) || 'done';
tools.git_fetch = tool(['remote'], ({ remote }) => git('fetch', '--dry-run', '--', remote));
tools.git_unmerged = tool(['branch'], ({ branch }) =>
  check(git('cherry', 'main', branch).startsWith('+')),
);
const place = { type: 'string', description: 'The directory for the repository' };
tools.git_clone = tool({ properties: { url: {}, path: place }, required: ['url', 'path'] }, (a) =>
  run('git', 'clone', '--', a.url, a.path),
);

let folder = root;
tools.set_folder = tool(['folder'], (a) => {
  folder = a.folder;
});
tools.show_status = tool(['filter'], () => check(fs.existsSync(folder)));

const visit = tool(['url'], ({ url }) => {
  check(url.startsWith('https:'));
  const flags = ['--headless', '--no-sandbox', '--disable-gpu', '--dump-dom'];
  return check(/<input.*<select/.test(run(browser, ...flags, '--', url)));
});

serveStdio({ eras: ['legacy'], tools: browser ? { read_page: visit } : tools });
