// The columns of a list of types, and its rows.

function columnsFor(types) {
  const available = (name, title) => {
    const write = column(name, types.map((type) => type.available[name] ?? 0));
    const cell = ({ available }) => element("span", { class: available[name] < 0 ? "Error" : null }, write(available[name] ?? 0));
    return { title, sort: name, cell };
  };
  return [
    { title: "Memory not available", sort: "overhead-memory", kind: "shares", cell: (type) => bar(type, "memory") },
    available("memory", "Available memory"),
    { title: "cpu not available", sort: "overhead-cpu", kind: "shares", cell: (type) => bar(type, "cpu") },
    available("cpu", "Available cpu"),
    available("pods", "Available pods"),
    { title: "On-demand a month", sort: "price", cell: priceCell("onDemand") },
    { title: "Spot a month", sort: "spot", cell: priceCell("spot") },
  ];
}

function bar(type, name) {
  const [advertised, capacity, allocatable, overhead] = [type.advertised, type.capacity, type.allocatable, type.overhead].map(
    (amounts) => amounts[name] ?? 0,
  );
  const parts = {
    loss: advertised - capacity,
    reserved: capacity - allocatable,
    overhead: Math.min(overhead, allocatable),
    available: allocatable - overhead,
    short: overhead - allocatable,
  };
  const pieces = Object.entries(parts).map(([part, amount]) => element("i", { class: part, style: `flex:${Math.max(amount, 0)}` }));
  return element("div", {}, element("span", { class: "bar" }, ...pieces), element("span", {}, percent(shareTaken(type, name))));
}

// The price that the pool pays also shows what the list is sorted by.
function priceCell(kind) {
  return (type, order) => {
    const price = type.price[kind];
    const each = order.per && price === type.price.paid && order.key(type);
    return element("span", {}, price?.month ?? "-", each && element("small", {}, `${price.mark}${monthly(each)} a ${order.per}`));
  };
}

function stateCell(type) {
  const [short, missing] = [shortfall(type.available), type.gap && shortfall(type.gap, RESOURCES)];
  const note = (kind, text) => element("small", { class: kind }, text);
  const trouble = type.isUsable ? short && `Some nodes short of ${short}` : `Unusable: ${short ? `short of ${short}` : "no room is left"}`;
  return element(
    "td",
    { class: "text state" },
    type.source + (type.nodes ? `, ${counted(type.nodes, "Node")}` : ""),
    trouble && note(type.isUsable ? "Warning" : "Error", trouble),
    type.isUsable && missing && note("Warning", `Karpenter overestimates by ${missing}`),
  );
}

function headerRow(columns) {
  const header = ({ title, sort, kind = null }) =>
    element("th", { scope: "col", class: kind }, element("button", { type: "button", "data-sort": sort }, title));
  const state = element("th", { scope: "col", class: "text" }, "State");
  return element("tr", {}, header({ title: "Type", sort: "name" }), ...columns.map(header), state);
}

function typeRow(type, columns, order) {
  const opener = element("button", { type: "button", "aria-expanded": false, "data-type": type.name }, type.name);
  const cells = columns.map(({ title, kind = null, cell }) => element("td", { class: kind, "data-title": title }, cell(type, order)));
  return element("tr", { class: "type" }, element("th", { scope: "row" }, opener), ...cells, stateCell(type));
}

function setOpen(row, type, isOpen) {
  const opener = row.querySelector("button");
  if (opener.getAttribute("aria-expanded") === String(isOpen)) return;
  opener.setAttribute("aria-expanded", isOpen);
  if (isOpen) row.after(element("tr", { class: "opened" }, element("td", { colspan: row.cells.length }, breakdown(type))));
  else row.nextElementSibling.remove();
}
