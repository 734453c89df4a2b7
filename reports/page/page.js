const all = (selector) => [...document.querySelectorAll(selector)];
const findings = all('.finding').map((element) => ({
  element,
  text: [...element.querySelectorAll('summary, .proof, .id')]
    .map((part) => part.textContent.toLowerCase())
    .join(' '),
}));
const search = document.getElementById('search');
const menus = all('.filters select');

// A menu offers the values that occur, and stays hidden if there is only one.
for (const menu of menus) {
  const values = new Set(findings.map(({ element }) => element.dataset[menu.name]));
  for (const value of values) menu.add(new Option(value));
  menu.hidden = values.size < 2;
}

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const { element, text } of findings) {
    element.hidden =
      menus.some((menu) => menu.selectedIndex > 0 && menu.value !== element.dataset[menu.name]) ||
      words.some((word) => !text.includes(word));
    if (!element.hidden) shown++;
  }
  document.getElementById('shown').textContent =
    shown < findings.length ? `Filtered: ${shown} of ${findings.length} findings are shown.` : '';
}

function reveal(id) {
  const finding = document.getElementById(id);
  if (!finding?.matches('.finding')) return;
  if (finding.hidden) {
    search.value = '';
    for (const menu of menus) menu.selectedIndex = 0;
    applyFilters();
  }
  finding.open = true;
}

document.querySelector('.filters')?.addEventListener('input', applyFilters);
document.getElementById('expand')?.addEventListener('click', () => {
  const open = findings.some(({ element }) => !element.open);
  for (const { element } of findings) element.open = open;
});
for (const link of all('.matrix a'))
  link.addEventListener('click', () => reveal(link.hash.slice(1)));
addEventListener('hashchange', () => reveal(location.hash.slice(1)));
reveal(location.hash.slice(1));

document.getElementById('theme').addEventListener('click', () => {
  const root = document.documentElement.dataset;
  const dark = root.theme
    ? root.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  root.theme = dark ? 'light' : 'dark';
});

let openedForPrint = [];
addEventListener('beforeprint', () => {
  openedForPrint = all('.finding:not([open]), .appendix:not([open]), .gaps details:not([open])');
  for (const element of openedForPrint) element.open = true;
});
addEventListener('afterprint', () => {
  for (const element of openedForPrint) element.open = false;
});

for (const element of all('.scripted')) element.hidden = false;
