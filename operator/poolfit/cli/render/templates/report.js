const byName = new Intl.Collator("en", { numeric: true }).compare;

for (const table of document.querySelectorAll("table.types")) {
  const tools = table.closest("section").querySelector(".tools");
  const [search, unusableOnly] = tools.querySelectorAll("input");
  const rows = [...table.tBodies[0].rows];

  tools.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase();
    for (const row of rows) {
      const isNamed = row.cells[0].textContent.toLowerCase().includes(wanted);
      row.hidden = !isNamed || (unusableOnly.checked && !row.classList.contains("unusable"));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    tools.querySelector("output").value = `${shown === rows.length ? "" : `${shown} of `}${rows.length} types`;
  });

  table.tHead.addEventListener("click", (event) => {
    const header = event.target.closest("th");
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = (a, b) =>
      "value" in a.dataset ? a.dataset.value - b.dataset.value : byName(a.textContent, b.textContent);
    rows.sort((a, b) => sign * compare(a.cells[header.cellIndex], b.cells[header.cellIndex]));
    table.tBodies[0].replaceChildren(...rows);
  });
}
