"use strict";
const table = document.getElementById("forms");
const search = document.getElementById("form-search");
const headings = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows].map((element) => {
  const cells = [...element.cells].map((cell) => cell.textContent);
  return { element, cells, text: [cells[0], cells[4], cells[5]].join(" ").toLowerCase() };
});

function show() {
  const words = search.value.toLowerCase().split(/[\s,]+/);
  const found = rows.filter((row) => words.every((word) => row.text.includes(word)));
  const shown = found.slice(0, table.dataset.shown).map((row) => row.element);

  for (const element of shown) element.hidden = false;
  table.tBodies[0].replaceChildren(...shown);
  document.getElementById("form-count").textContent =
    (shown.length < found.length ? `the first ${shown.length} of ` : "") + `${found.length} forms`;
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
  show();
}

search.addEventListener("input", show);
headings.forEach((heading, column) => heading.addEventListener("click", () => sort(column)));
show();
