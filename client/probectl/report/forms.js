"use strict";
const table = document.getElementById("forms");
const scroller = table.parentElement;
const search = document.getElementById("form-search");
const more = document.getElementById("form-more");
const headings = [...table.tHead.rows[0].cells];
const pageSize = Number(table.dataset.shown);

const toWords = (text) => text.toLowerCase().split(/[\s,]+/).filter(Boolean);
const rows = [...table.tBodies[0].rows].map((element) => {
  const cells = [...element.cells].map((cell) => cell.textContent);
  const words = toWords(cells[0]);
  const name = cells[0].toLowerCase();
  const others = toWords(`${cells[4]} ${cells[5]}`);

  element.hidden = false;
  return { element, cells, name, words, others, lacksCost: element.classList.contains("faint") };
});
let found = [];
let isSorted = false;

// 0 for the form's whole name, 1 for whole words, 2 for their starts, and -1 for no match.
function rankByWords(row, typed) {
  const has = (test) => typed.every((word) => [...row.words, ...row.others].some(test(word)));

  if (typed.join(" ") === row.words.join(" ")) return 0;
  if (has((word) => (own) => own === word)) return 1;
  return has((word) => (own) => own.startsWith(word)) ? 2 : -1;
}

// As in probectl, a glob is for the whole name or for the mnemonic.
function toPattern(glob) {
  const source = glob.replace(/[^\w\s*?]/g, "\\$&").replace(/\*+/g, ".*").replace(/\?/g, ".");

  return new RegExp(`^(\\{\\w+\\} )?${source.replace(/\s+/g, " ?")}$`);
}

function find() {
  const text = search.value.trim().toLowerCase();
  const typed = toWords(text);
  const pattern = /[*?]/.test(text) && toPattern(text);

  for (const row of rows) {
    if (!text) row.rank = row.lacksCost ? -1 : 0;
    else if (!pattern) row.rank = rankByWords(row, typed);
    else row.rank = pattern.test(row.name) || pattern.test(row.words[0]) ? 0 : -1;
  }
  found = rows.filter((row) => row.rank >= 0);
  if (!isSorted) found.sort((a, b) => a.rank - b.rank || a.lacksCost - b.lacksCost);
}

function showMore() {
  const body = table.tBodies[0];

  body.append(...found.slice(body.rows.length, body.rows.length + pageSize).map((row) => row.element));
  more.hidden = body.rows.length === found.length;
  document.getElementById("form-count").textContent =
    (more.hidden ? "" : `the first ${body.rows.length} of `) +
    `${found.length} form${found.length === 1 ? "" : "s"}`;
}

function show() {
  find();
  table.tBodies[0].replaceChildren();
  showMore();
  scroller.scrollTop = 0;
}

// Forms that lack the figure come last in either direction.
function sort(column) {
  const descending = headings[column].getAttribute("aria-sort") === "ascending";
  const isNumber = column >= 1 && column <= 3;
  const key = (row) =>
    isNumber ? parseFloat(row.cells[column].replace("~", "")) : row.cells[column] || NaN;

  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
  for (const row of rows) row.key = key(row);
  rows.sort(
    (a, b) =>
      Number.isNaN(a.key) - Number.isNaN(b.key) ||
      ((a.key > b.key) - (a.key < b.key)) * (descending ? -1 : 1),
  );
  isSorted = true;
  show();
}

search.addEventListener("input", show);
more.addEventListener("click", showMore);
headings.forEach((heading, column) => heading.addEventListener("click", () => sort(column)));
// After Back, a browser fills in the search box again without an input event.
window.addEventListener("pageshow", (event) => event.persisted || setTimeout(show));
show();
