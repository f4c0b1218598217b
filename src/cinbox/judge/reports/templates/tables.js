// Sorts a table by the heading that is clicked, and filters it by its section's search box.
const collator = new Intl.Collator(undefined, {numeric: true});

function compare(a, b) {
  if ("number" in a.dataset) return a.dataset.number - b.dataset.number;
  return collator.compare(a.textContent.trim(), b.textContent.trim());
}

for (const button of document.querySelectorAll("thead button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const column = heading.cellIndex;
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    body.replaceChildren(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
  });
}

for (const box of document.querySelectorAll("input[type=search]")) {
  box.addEventListener("input", () => {
    const wanted = box.value.trim().toLowerCase();
    for (const row of box.closest("section").querySelector("tbody").rows) {
      row.hidden = ![...row.cells].some(cell => cell.textContent.toLowerCase().includes(wanted));
    }
  });
}
