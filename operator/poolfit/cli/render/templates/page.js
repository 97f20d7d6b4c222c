// Keeps the page as its address says. A pool's list is built when the pool is first open.

const sections = [...document.querySelectorAll("section.pool")];
const lists = new Map();
const foldOf = (section) => section.firstElementChild;
let typingIn = null;

// A filter that is being typed is one step for Back, and opening a row is none.
function choose(section, choice, how) {
  const isSameStep = how === "amend" || (how === "typed" && typingIn === section);
  typingIn = how === "typed" ? section : null;
  lists.get(section).show(choice);
  history[isSameStep ? "replaceState" : "pushState"]("visited", "", addressWith(section.id, choice));
}

function showList(section, { choices } = readAddress()) {
  if (!lists.has(section) && foldOf(section).open && section.querySelector(".type-list")) {
    lists.set(section, new TypeList(section, (choice, how) => choose(section, choice, how)));
  }
  lists.get(section)?.show(choices.get(section.id) ?? NO_CHOICE);
}

function followAddress() {
  const address = readAddress();
  typingIn = null;
  document.getElementById("no-such-pool").hidden = !address.anchor.startsWith("pool-") || sections.some(({ id }) => id === address.anchor);
  for (const section of sections) {
    if (section.id === address.anchor || address.choices.has(section.id)) foldOf(section).open = true;
    showList(section, address);
  }
  // The browser restores the position in a step that was visited, but finds no id in an address with choices.
  if (history.state) return;
  history.replaceState("visited", "");
  const target = document.getElementById(address.anchor);
  const hasChoice = address.choices.has(address.anchor);
  const heading = (hasChoice && target?.querySelector(".type-list")?.previousElementSibling) || target?.querySelector("summary:has(h2), h2");
  if (!heading) return;
  if (heading.tabIndex < 0) heading.tabIndex = -1; // so that it takes the focus, and Tab goes on from there
  heading.focus({ preventScroll: true });
  heading.scrollIntoView();
}

// A link takes the choices along. One to the present address changes nothing in it, but its pool may have been closed since.
function followLink({ target }) {
  const link = target.closest("a");
  if (!link) return;
  link.hash = addressWith(readAddress(link.hash).anchor);
  if (link.hash !== location.hash) return;
  history.replaceState(null, "");
  followAddress();
}

for (const section of sections) foldOf(section).addEventListener("toggle", () => showList(section));
addEventListener("hashchange", followAddress);
addEventListener("click", followLink);
addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  for (const section of sections) showList(section);
});
followAddress();
