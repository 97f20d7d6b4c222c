// One pool's list of types. It shows the choice that it is given, and passes on what the reader changes.

const FIRST_ROWS = 20;
const MORE_ROWS = 100;

class TypeList {
  constructor(section, choose) {
    this.root = section.querySelector(".type-list");
    this.root.replaceChildren(document.getElementById("type-list").content.cloneNode(true));
    this.form = this.root.querySelector("form");
    this.table = this.root.querySelector("table");
    this.types = typesOf(section.id);
    this.choose = (change, how) => choose({ ...this.choice, ...change }, how);

    this.form.setAttribute("aria-label", `Types of ${section.querySelector("h2").textContent}`);
    this.table.tHead.append(headerRow(columnsFor([])));
    for (const [name, entries] of [["only", STATES], ["sort", ORDERS]]) {
      this.form.elements[name].append(...[...entries].map(([value, { title }]) => new Option(title, value)));
    }
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", ({ target }) => this.onInput(target));
    this.root.addEventListener("click", ({ target }) => this.onClick(target));
  }

  onInput({ name, value, checked }) {
    this.choose({ [name]: name === "reverse" ? (checked ? "1" : "") : value, rows: "", open: "" }, name === "type" ? "typed" : "new");
  }

  onClick(target) {
    const button = target.closest("button");
    const row = target.closest("tr.type");
    // The whole row opens a type, unless the reader is selecting its text.
    if (row && (button || getSelection().isCollapsed)) {
      const { type } = row.querySelector("button").dataset;
      const open = this.opened();
      if (!open.delete(type)) open.add(type);
      this.choose({ open: [...open].join(" ") }, "amend");
    } else if (button?.dataset.sort) {
      const { sort } = button.dataset;
      this.choose({ sort, reverse: sort === this.choice.sort && !this.choice.reverse ? "1" : "", rows: "", open: "" }, "new");
    } else if (button?.name) {
      const before = this.rows.length;
      this.choose({ rows: String(button.name === "all" ? this.types.length : before + MORE_ROWS) }, "amend");
      (this.rows[before] ?? this.rows.at(-1)).row.querySelector("button").focus();
    }
  }

  opened() {
    return new Set(this.choice.open.split(" ").filter(Boolean));
  }

  show(choice) {
    const isSame = this.choice && Object.keys(choice).every((key) => key === "open" || choice[key] === this.choice[key]);
    const before = this.choice ? this.opened() : new Set();
    this.choice = choice;
    const isListed = (name) => before.has(name) || this.rows.some(({ type }) => type.name === name);
    // Rows that stay keep the focus.
    if (!isSame || ![...this.opened()].every(isListed)) {
      this.showControls(choice);
      this.showRows(choice);
    }
    const open = this.opened();
    for (const { row, type } of this.rows) setOpen(row, type, open.has(type.name));
  }

  showControls(choice) {
    const { elements } = this.form;
    for (const name of ["type", "only", "sort"]) {
      if (elements[name].value !== choice[name]) elements[name].value = choice[name];
    }
    elements.reverse.checked = Boolean(choice.reverse);
    for (const button of this.table.tHead.querySelectorAll("button")) {
      if (button.dataset.sort !== choice.sort) button.parentNode.removeAttribute("aria-sort");
      else button.parentNode.setAttribute("aria-sort", choice.reverse ? "descending" : "ascending");
    }
  }

  showRows(choice) {
    const kept = selected(this.types, choice);
    const open = this.opened();
    const most = Math.max(Number(choice.rows) || 0, FIRST_ROWS);
    const shown = kept.filter((type, position) => position < most || open.has(type.name));
    const columns = columnsFor(shown);
    this.rows = shown.map((type) => ({ type, row: typeRow(type, columns, ORDERS.get(choice.sort)) }));
    this.table.tBodies[0].replaceChildren(...this.rows.map(({ row }) => row));
    this.table.hidden = !kept.length;

    const count = (kept.length < this.types.length ? `${kept.length} of ` : "") + counted(this.types.length, "type");
    const text = kept.length ? `${count}, by ${orderText(choice)}. Choose one for its breakdown.` : `${count}: none matches.`;
    this.root.querySelector("output").value = text;

    const [more, all] = this.root.querySelectorAll(".more button");
    const left = kept.length - shown.length;
    const leftOut = `These are ${shown.length} of ${counted(kept.length, "type")}. The page on a screen has the other ${left}.`;
    this.root.querySelector(".left-out").textContent = left ? leftOut : "";
    Object.assign(more, { hidden: left <= MORE_ROWS, textContent: `Show ${MORE_ROWS} more` });
    Object.assign(all, { hidden: !left, textContent: `Show all ${kept.length}` });
  }
}
