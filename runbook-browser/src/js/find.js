// Finds a control: strictly for an Action or a state, and loosely for an absence.

/** @typedef {{ name: string | null, anyCase: boolean, caption: string | null, kind: Kind, scopes: Scope[] }} Control */

/** @type {(control: Control) => string} */
const label = (control) => (control.name === null ? `the ${KINDS[control.kind].noun}` : `"${control.name}"`);

/** Whether a page treats it as something to click, although it has no such role. @type {(element: Element) => boolean} */
const takesClicks = (element) => styleOf(element).cursor === "pointer" || !!closest(element, "[onclick], [role=columnheader], [role=gridcell], [aria-sort]");

/** The visible controls in `roots` that have the very name. @type {(roots: Node[], control: Control, selector: string) => Element[]} */
function named(roots, { name, anyCase, caption }, selector) {
  const all = elementsIn(roots, selector).filter((element) => caption === null || asName(visibleText(element)) === asName(caption));
  if (name === null) return all.filter(faceOf);
  const wanted = asName(name);
  const fits = (/** @type {string} */ text) => (anyCase ? text.toLowerCase() === wanted.toLowerCase() : text === wanted);
  const exact = all.filter((element) => fits(nameOf(element)) && faceOf(element));
  return exact.length ? exact : all.filter((element) => faceOf(element) && captionsOf(element).some(fits));
}

/** The one control that is meant. `orElse` gives what counts if no control of the kind has the name. @type {(control: Control, orElse?: (roots: Node[]) => Element[], roots?: Node[]) => Element} */
function find(control, orElse, roots = within(control.scopes, control.kind)) {
  const { selector, noun } = KINDS[control.kind];
  const what = noun + (control.name === null ? "" : ` "${control.name}"`);
  let found = named(roots, control, selector);
  if (!found.length && orElse && control.name !== null && control.caption === null) found = orElse(roots);
  if (!found.length) {
    const others = new Set();
    for (const element of elementsIn(roots, selector)) if (others.size <= 15 && nameOf(element) && !others.has(nameOf(element)) && faceOf(element)) others.add(nameOf(element));
    need(!others.size, () => `there is no ${what}, only ${listed([...others])}`);
  }
  // An open list has the name of its field.
  const fields = found.filter((element) => element.role !== "listbox");
  return theOne(foremost(innermost(fields.length ? fields : found)), what);
}

/** What a click may be meant for: a button, else another control, else a text that takes clicks. @type {(control: Control) => Element} */
function findTarget(control) {
  if (control.kind === "thing") return find(control, (roots) => withText(roots, control.name));
  if (control.kind !== "clickable") return find(control);
  return find(control, (roots) => {
    const others = named(roots, control, CONTROL);
    return others.length ? others : withText(roots, control.name).filter(takesClicks);
  });
}

/** The words in which anything like the control is on the page, covered or not. @type {(control: Control) => string | undefined} */
function trace({ name, kind, scopes }) {
  const roots = within(scopes, kind);
  const controls = elementsIn(roots, KINDS[kind].selector);
  if (name === null) return controls.some(faceOf) ? "" : undefined;
  const pattern = wordsPattern(asName(name));
  for (const element of controls) {
    const names = [nameOf(element), element.getAttribute("title"), element.getAttribute("placeholder"), element.getRootNode().host?.getAttribute("aria-label")];
    if (element.matches(CLICKABLE)) names.push(...elementsIn([element], "[title], svg title").map((inner) => inner.getAttribute("title") ?? inner.textContent));
    const found = [...names, ...labelsOf(element).map((label) => label.textContent)].find((text) => text && tidy(text).search(pattern) >= 0);
    if (found && faceOf(element)) return tidy(found);
  }
  /** @type {(node: Node) => boolean} */
  const isPartOfOne = (node) => !!closest(node, KINDS[kind].selector) || (kind === "clickable" && takesClicks(closest(node, "*")));
  return findText(roots, asName(name), (match) => kind === "any" || match.nodes.some(isPartOfOne))?.text;
}
