// The parts of a page that a sentence can name.

/** @typedef {"dialog" | "list" | { table: string | null } | { under: string } | { row: string }} Scope */

const TABLE = "table, [role=table], [role=grid], [role=treegrid]";
const ROW = "tr, [role=row]";

/** @type {(found: Element[], what: string) => Element} */
function theOne(found, what) {
  if (found.length === 1) return found[0];
  need(found.length, () => `there is no ${what}`);
  const around = found.slice(0, 16).map((element) => visibleText(closest(element, `${ROW}, li, fieldset, form, section, nav`) ?? element))
    // A text is given whole or not at all, as half of a secret would not be masked.
    .map((text) => (text.length > 120 ? "…" : text));
  throw new NotYet(`${what} fits ${found.length} things, in ${listed(around)}; say which with \`under "…"\` or \`in the row of "…"\``);
}

/** @type {() => Element | undefined} */
const openModal = () => elementsIn([pageRoot()], ":modal, [aria-modal=true]").findLast(isVisible);

/** Of several, those that no dialog has put out of use. @type {(found: Element[]) => Element[]} */
function foremost(found) {
  if (found.length < 2) return found;
  const inUse = found.filter((element) => !closest(element, "[aria-hidden=true], [inert]"));
  const rest = inUse.length ? inUse : found, modal = openModal();
  const inModal = rest.filter((element) => modal && contains(modal, element));
  return inModal.length ? inModal : rest;
}

/** In a grid of labels and values, the line that has `title`. @type {(grid: Element, title: Element) => Element[] | undefined} */
function lineOf(grid, title) {
  const lines = [];
  let bottom = -Infinity;
  for (const cell of childrenOf(grid).filter((child) => isElement(child) && isVisible(child))) {
    const box = cell.getBoundingClientRect();
    if (box.top >= bottom - 1) lines.push([]);
    lines.at(-1).push(cell);
    bottom = Math.max(bottom, box.bottom);
  }
  const isGrid = lines.length > 1 && lines.every((line) => line.length > 1 && line.length === lines[0].length);
  const line = lines.find((line) => line.some((cell) => contains(cell, title)));
  // Labels that stand side by side have their values below them.
  return isGrid && line && !contains(line.at(-1), title) ? line : undefined;
}

/**
 * What belongs to a heading or label: all around it up to the next of its sort. To find a control, it
 * is the nearest part that has one of that kind.
 * @type {(roots: Node[], text: string, kind?: Kind) => Node[]}
 */
function under(roots, text, kind) {
  const all = withText(roots, text);
  const titles = all.flatMap((element) => closest(element, `${HEADING}, label, legend, summary, caption, dt`) ?? []);
  const title = theOne(foremost(titles.length ? titles : all), `heading or label "${text}"`);
  const isTop = (/** @type {Element} */ element) => element === element.ownerDocument.body;
  if (!titles.length) {
    // Plain text heads nothing, so it goes with the least that holds more than itself.
    const holdsMore = (/** @type {Element} */ element) => isTop(element) || asName(visibleText(element)) !== asName(text) || elementsIn([element], CONTROL).length;
    const row = closest(title, ROW), around = closest(parentOf(title), holdsMore) ?? title;
    return row ? [row] : lineOf(around, title) ?? [around];
  }
  /** @type {(element: Element) => boolean} */
  const hasPeer = (element) => nodesIn(element).elements.some((other) => other !== title &&
    (other.tagName === title.tagName || (title.matches(HEADING) && other.matches(HEADING) && other.tagName < title.tagName)) && isVisible(other));
  /** @type {(parts: Node[]) => boolean} */
  const hasControl = (parts) => !kind || elementsIn(parts, KINDS[kind].selector).some((element) => element !== title && faceOf(element));
  let section = title;
  while (parentOf(section) && !isTop(parentOf(section)) && !hasPeer(parentOf(section))) section = parentOf(section);
  /** @type {Node[]} */
  let parts = [section];
  for (let next = section.nextSibling; next && !(isElement(next) && hasPeer(next)); next = next.nextSibling) parts.push(next);
  // A label may head a whole panel, whose fields have labels too. A heading never reaches past its peers.
  while (!hasControl(parts) && title.matches("label") && parentOf(section) && parts.length === 1) parts = [(section = parentOf(section))];
  return !hasControl(parts) && title.matches("label") && parentOf(section) ? [parentOf(section)] : parts;
}

/** The one table, or the one with this name, caption or heading. @type {(roots: Node[], name: string | null) => Element} */
function tableIn(roots, name) {
  const tables = (/** @type {Node[]} */ parts) => elementsIn(parts, TABLE).filter((table) => table.role !== "presentation" && isVisible(table));
  if (name === null) return theOne(foremost(tables(roots)), "table");
  const named = tables(roots).filter((table) => nameOf(table) === asName(name) || (table.caption && asName(visibleText(table.caption)) === asName(name)));
  return theOne(named.length ? named : tables(under(roots, name)), `table "${name}"`);
}

/** Navigation, or a stack of notices. @type {(element: Element) => boolean} */
const isBesideContent = (element) => element.matches("nav, header, footer, [role=navigation], [role=status], [role=alert]") ||
  (styleOf(element).position === "fixed" && (element.matches("ol, ul") || !!closest(element, "[aria-live]")));

/** @type {(roots: Node[], scope: Scope, kind?: Kind) => Node[]} */
function narrowed(roots, scope, kind) {
  if (scope === "dialog") return [theOne(foremost(innermost(elementsIn(roots, DIALOG).filter(isVisible))), "open dialog")];
  if (scope === "list") {
    const lists = elementsIn(roots, `${TABLE}, ul, ol, [role=list], [role=listbox], [role=feed], [role=tree]`)
      .filter((list) => !closest(list, isBesideContent) && list.checkVisibility());
    need(lists.length, () => "there is no list or table");
    return lists;
  }
  if ("table" in scope) return [tableIn(roots, scope.table)];
  if ("under" in scope) return under(roots, scope.under, kind);
  const rows = withText(roots, scope.row).flatMap((element) => closest(element, ROW) ?? closest(element, "li, [role=listitem]") ?? []);
  return [theOne(foremost([...new Set(rows)]), `row with "${scope.row}"`)];
}

/** @type {(scopes: Scope[], kind?: Kind) => Node[]} */
const within = (scopes, kind) => scopes.reduce((roots, scope) => narrowed(roots, scope, kind), [pageRoot()]);
