// The conditions that the driver can ask about. Each throws `NotYet` unless it holds.

/** @typedef {{ kind: string, parts: any }} Condition */

/** @type {(wanted: string | null, found: string) => string} */
const unlike = (wanted, found) => (found && found !== asName(wanted) && found.length <= 120 ? `, as "${found}"` : "");

/** What is there of something that should be absent. @type {(condition: Condition) => string | undefined} */
function presenceOf({ kind, parts }) {
  if (kind === "lacks") {
    const [text, scopes] = parts, found = findText(within(scopes), text, () => true);
    return found && `"${text}" is shown${found.text === tidy(text) ? "" : unlike(text, found.text)}`;
  }
  const found = trace(parts);
  return found === undefined ? undefined : `${label(parts)} appears${unlike(parts.name, found)}`;
}

/** Something that should be absent is there. */
class Present extends NotYet {}

/** @type {(condition: Condition) => void} */
function refusePresence(condition) {
  const found = presenceOf(condition);
  if (found) throw new Present(found);
}

/** @type {(roots: Node[], text: string) => string} */
function whyNotShown(roots, text) {
  const match = findText(roots, text, (match) => match.text === tidy(text));
  return match ? `"${text}" is covered by something else` : `"${text}" is not shown; there is: ${tidy(roots.map(visibleText).join(" "))}`;
}

/** @type {Record<string, (parts: any, explains: boolean) => void>} */
const CHECKS = {
  // Reading all of a large page is slow, so that waits until the check has failed.
  shows: ([text, scopes], explains) => need(shows(within(scopes), text), () => (explains ? whyNotShown(within(scopes), text) : `"${text}" is not shown`)),
  lacks: (parts) => refusePresence({ kind: "lacks", parts }),
  missing: (parts) => refusePresence({ kind: "missing", parts }),
  appears(/** @type {Control} */ control) {
    const roots = within(control.scopes, control.kind);
    const found = named(roots, control, KINDS[control.kind].selector);
    if (found.some((element) => !isCovered(faceOf(element)))) return;
    if (control.kind === "any" && control.name !== null && control.caption === null && shows(roots, control.name)) return;
    need(!found.length, () => `${label(control)} is covered by something else`);
    find(control);
  },
  order([texts, scopes]) {
    const roots = within(scopes);
    const places = texts.map((/** @type {string} */ text) => {
      for (const match of matchesIn(roots, text)) if (readsAs(text)(match)) return match;
      throw new NotYet(whyNotShown(roots, text));
    });
    for (let next = 1; next < texts.length; next++) need(isBefore(places[next - 1], places[next]), () => `"${texts[next]}" comes before "${texts[next - 1]}"`);
  },
  rows([count, scopes]) {
    const [table] = within(scopes);
    const rows = elementsIn([table], ROW).filter((row) => closest(row, TABLE) === table && isVisible(row));
    const isData = (/** @type {Element} */ row) => !closest(row, "thead, tfoot") && elementsIn([row], "td, [role=cell], [role=gridcell]").length > 0;
    // One cell across the whole table says that it is empty, or heads a group.
    const data = rows.filter((row) => isData(row) && !(row.cells?.length === 1 && row.cells[0].colSpan > 1));
    // A long grid draws only the rows in view, and states how many it has.
    const found = Number(table.ariaRowCount) > 0 ? Number(table.ariaRowCount) - (rows.length - data.length) : data.length;
    need(found === count, () => `the table has ${found} row${found === 1 ? "" : "s"}`);
  },
  heading(/** @type {string} */ text) {
    const all = elementsIn([pageRoot()], HEADING).filter(isVisible);
    /** @type {(element: Element) => number} */
    const level = (element) => Number(element.getAttribute("aria-level") ?? element.tagName[1]) || 2;
    const highest = Math.min(...all.map(level)), top = all.filter((element) => level(element) === highest);
    const fitting = top.filter((element) => [visibleText(element), asDrawn(visibleText(element), element)].includes(tidy(text)));
    need(fitting.length, () => (top.length ? `the heading is ${listed(top.map(visibleText))}` : "there is no heading"));
    need(!fitting.every(isCovered), () => "the heading is covered by something else");
  },
  holds([control, text]) {
    const field = find(control);
    need(!field.matches(CHECKBOX), () => `${label(control)} is a checkbox`);
    need(valueOf(field) === text, () => `${label(control)} holds ${field.matches("[type=password]") ? "something else" : `"${valueOf(field)}"`}`);
  },
  is([control, state, wanted]) {
    const element = find(control, state === "selected" ? (roots) => withText(roots, control.name).flatMap((text) => closest(text, "[aria-selected]") ?? []) : undefined);
    if (state === "checked" || (state === "selected" && element.matches(CHECKBOX))) {
      return need(checkOf(element) === (wanted ? "checked" : "not checked"), () => `${label(control)} is ${checkOf(element)}`);
    }
    const isSo = state === "disabled" ? isDisabled(element)
      : element.matches(state === "pressed" ? "[aria-pressed=true]" : "[aria-selected=true], [aria-pressed=true], [aria-current]:not([aria-current=false])");
    need(isSo === wanted, () => `${label(control)} is ${wanted ? "not " : ""}${state}`);
    // A button that never says so would pass for one that is not pressed.
    if (state === "pressed") need(wanted || element.ariaPressed === "false", () => `${label(control)} does not say whether it is pressed`);
  },
  noDialog: () => need(!elementsIn([pageRoot()], DIALOG).some(isVisible), () => "a dialog is open"),
  at(/** @type {string} */ target) {
    const wanted = new URL(target, location.protocol.startsWith("http") ? location.href : "http://none");
    /** @type {(url: URL | Location) => string} */
    const parts = (url) => url.origin + url.pathname.replace(/\/$/, "") + (wanted.search && decodeURIComponent(url.search)) + (wanted.hash && url.hash);
    need(parts(location) === parts(wanted), () => `the address is ${location.href}`);
  },
};

/** As drawn, since styles can reorder a list. @type {(first: { nodes: Node[], at: number }, second: { nodes: Node[], at: number }) => boolean} */
function isBefore(first, second) {
  const [one, other] = [first, second].map((match) => shapeOf(match.nodes[0]).getBoundingClientRect());
  if (first.nodes[0] === second.nodes[0] || first.nodes[0].ownerDocument !== second.nodes[0].ownerDocument) return first.at < second.at;
  if (one.bottom <= other.top + 1 || other.bottom <= one.top + 1) return one.top < other.top;
  if (one.right > other.left + 1 && other.right > one.left + 1) return first.at < second.at;
  return (one.left < other.left) === (styleOf(pageRoot()).direction === "ltr");
}

/** Why it does not hold, if it does not. @type {(condition: Condition, explains: boolean) => NotYet | undefined} */
function whyNot({ kind, parts }, explains) {
  try {
    CHECKS[kind](parts, explains);
  } catch (error) {
    if (error instanceof NotYet) return error;
    throw error;
  }
}
