// Finds things as a user does: by what is visible, and by accessible name. `query.js` follows this.

/**
 * @typedef {"clickable" | "textbox" | "list" | "checkbox" | "field" | "any"} Kind
 * @typedef {"dialog" | { under: string } | { row: string }} Scope
 * @typedef {{ name: string | null, kind: Kind, scopes: Scope[] }} Control
 */

/** Why something does not hold yet. */
class NotYet extends Error {}

const TEXTBOX = `textarea, [contenteditable=""], [contenteditable=true], [role=textbox], [role=searchbox],
  input:not([type=hidden], [type=checkbox], [type=radio], [type=submit], [type=button], [type=reset], [type=image], [type=file])`;
const CHECKBOX = "input[type=checkbox], input[type=radio], [role=checkbox], [role=radio], [role=switch]";
const CLICKABLE = `a[href], button, summary, input[type=submit], input[type=button], input[type=reset], input[type=image],
  [role=button], [role=link], [role=tab], [role^=menuitem], [role=option], [role=treeitem], [role=combobox]:not(input)`;
const HEADING = "h1, h2, h3, h4, h5, h6, [role=heading]";

/** @type {Record<Kind, { selector: string, noun: string }>} */
const KINDS = {
  clickable: { selector: CLICKABLE, noun: "button or link" },
  textbox: { selector: TEXTBOX, noun: "text field" },
  list: { selector: "select", noun: "list" },
  checkbox: { selector: CHECKBOX, noun: "checkbox" },
  field: { selector: `${TEXTBOX}, ${CHECKBOX}, select`, noun: "field" },
  any: { selector: `${TEXTBOX}, ${CHECKBOX}, select, input[type=file], ${CLICKABLE}`, noun: "control" },
};

/** @type {(text: string | null | undefined) => string} */
const tidy = (text) => (text ?? "").normalize().replace(/\s+/g, " ").trim();
/** @type {(text: string | null | undefined) => string} */
const asName = (text) => tidy(text).replace(/\s*:$/, "");
/** @type {(texts: string[]) => string} */
const listed = (texts) => texts.slice(0, 15).map((text) => `"${text}"`).join(", ") + (texts.length > 15 ? ", …" : "");

/** @type {(node: Node) => Node[]} */
const childrenOf = (node) =>
  node instanceof HTMLSlotElement && node.assignedNodes().length
    ? node.assignedNodes()
    : [...((node instanceof Element && node.shadowRoot) || node).childNodes];

/** Every element in `roots`, also inside open shadow trees. @type {(roots: Node[]) => Element[]} */
const elementsIn = (roots) => roots.flatMap((node) => (node instanceof Element ? [node, ...elementsIn(childrenOf(node))] : []));

/** @type {(element: Element) => boolean} */
function isVisible(element) {
  if (getComputedStyle(element).display === "contents") return !element.parentElement || isVisible(element.parentElement);
  const box = element.getBoundingClientRect();
  if (!element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) return false;
  // A box of one pixel is for screen readers, and one left of or above the page cannot be scrolled to.
  const isEmpty = (box.width <= 1 || box.height <= 1) && (getComputedStyle(element).overflow !== "visible" || !element.childNodes.length);
  const isBefore = (box.width > 0 && box.right + scrollX <= 0) || (box.height > 0 && box.bottom + scrollY <= 0);
  return !isEmpty && (!isBefore || isInScroller(element)) && !(isOutside(box) && isParked(element));
}

/** @type {(box: DOMRect) => boolean} */
const isOutside = (box) => box.width > 0 && box.height > 0 && (box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight);

/** In a closed drawer or the like, which no scrolling brings into view. @type {(element: Element | null) => boolean} */
const isParked = (element) =>
  !!element && ((getComputedStyle(element).position === "fixed" && isOutside(element.getBoundingClientRect())) || isParked(element.parentElement));

/** @type {(element: Element) => boolean} */
const isInScroller = (element) => !!element.parentElement && (element.parentElement.scrollLeft + element.parentElement.scrollTop > 0 || isInScroller(element.parentElement));

/** The text as written, not as `text-transform` draws it. @type {(node: Node) => string} */
function visibleText(node) {
  if (node instanceof Text) return node.parentElement && !isVisible(node.parentElement) ? "" : node.data;
  if (!(node instanceof Element) || node.matches("textarea, script, style")) return "";
  if (node instanceof HTMLSelectElement) return isVisible(node) ? ` ${[...node.selectedOptions].map((option) => option.text).join(" ")} ` : " ";
  if (node instanceof HTMLInputElement) return node.matches(CLICKABLE) && isVisible(node) ? ` ${node.value} ` : " ";
  const { display, overflow, marginLeft, marginRight, paddingLeft, paddingRight } = getComputedStyle(node);
  if (display === "none" || (overflow !== "visible" && !isVisible(node))) return "";
  const isFolded = node instanceof HTMLDetailsElement && !node.open;
  const text = childrenOf(node).filter((child) => !isFolded || child.nodeName === "SUMMARY").map(visibleText).join("");
  const isApart = node.tagName === "BR" || [marginLeft, marginRight, paddingLeft, paddingRight].some((gap) => parseFloat(gap) > 0);
  return /^(inline|contents)$/.test(display) && !isApart ? text : ` ${text} `;
}

/** What `node` adds to the name of `named`. @type {(node: Node, named: Element) => string} */
function nameFromContent(node, named) {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element) || node.matches("[aria-hidden=true], script, style, input, select, textarea")) return "";
  const { display, visibility } = getComputedStyle(node);
  if (display === "none" || visibility === "hidden") return "";
  const label = node !== named && (node.getAttribute("aria-label") || node.getAttribute("alt"));
  const text = label || childrenOf(node).map((child) => nameFromContent(child, named)).join("");
  return /^(inline|contents)$/.test(display) ? text : ` ${text} `;
}

/** @type {(element: Element) => HTMLLabelElement[]} */
const labelsOf = (element) => [...(/** @type {HTMLInputElement} */ (element).labels ?? [])];

/** The accessible name, by the usual order of its sources. @type {(element: Element) => string} */
function nameOf(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  const labelledBy = (element.getAttribute("aria-labelledby") ?? "").split(/\s+/).map((id) => root.getElementById(id)?.textContent);
  const sources = [
    () => labelledBy.join(" "),
    () => element.getAttribute("aria-label"),
    () => labelsOf(element).map((label) => nameFromContent(label, element)).join(" "),
    () => (element.matches("input") && element.matches(CLICKABLE) ? element.getAttribute("alt") || element.getAttribute("value") : ""),
    () => (element.matches(TEXTBOX) ? "" : nameFromContent(element, element)),
    () => element.getAttribute("title"),
    () => element.getAttribute("placeholder"),
  ];
  return sources.reduce((name, source) => name || asName(source()), "");
}

/** A styled checkbox is often hidden behind its label, or lies unseen over its drawing. @type {(element: Element) => Element | undefined} */
function faceOf(element) {
  if (!element.matches(CHECKBOX)) return isVisible(element) ? element : undefined;
  const isOverlay = element.checkVisibility({ visibilityProperty: true }) && element.getBoundingClientRect().width > 1 && isVisible(element.parentElement ?? element);
  return [element, ...labelsOf(element)].find(isVisible) ?? (isOverlay ? element : undefined);
}

/** @type {() => Element | undefined} */
const openModal = () => [...document.querySelectorAll(":modal, [aria-modal=true]")].findLast(isVisible);

/** The innermost elements whose whole text this is. @type {(roots: Node[], text: string) => Element[]} */
function withText(roots, text) {
  const wanted = asName(text);
  const first = wanted.split(" ")[0];
  const all = elementsIn(roots).filter((element) => element.textContent?.normalize().includes(first) && asName(visibleText(element)) === wanted);
  return all.filter((element) => !all.some((inner) => inner !== element && element.contains(inner)));
}

/** @type {<T extends Element>(found: T[], what: string) => T} */
function theOne(found, what) {
  if (found.length === 1) return found[0];
  if (!found.length) throw new NotYet(`there is no ${what}`);
  const around = found.map((element) => tidy(visibleText(element.closest("tr, li, fieldset, form, section, nav") ?? element)))
    // A text is given whole or not at all, as half of a secret would not be masked.
    .map((text) => (text.length > 120 ? "…" : text));
  throw new NotYet(`${what} fits ${found.length} things, in ${listed(around)}; say which with \`under "…"\` or \`in the row of "…"\``);
}

/**
 * What belongs to a heading or label: all around it up to the next of its sort. To find a control, it
 * is the nearest part that has one of that kind.
 * @type {(roots: Node[], text: string, kind?: Kind) => Node[]}
 */
function under(roots, text, kind) {
  const TITLE = `${HEADING}, label, legend, summary, caption, dt`;
  const all = withText(roots, text);
  const titles = all.flatMap((element) => element.closest(TITLE) ?? []);
  const title = theOne(titles.length ? titles : all, `heading or label "${text}"`);
  if (!titles.length) {
    // Plain text heads nothing, so it goes with the least that holds more than itself.
    const holdsMore = (/** @type {Element} */ element) => asName(visibleText(element)) !== asName(text) || !!element.querySelector(KINDS.any.selector);
    let around = title.parentElement ?? title;
    while (around !== document.body && around.parentElement && !holdsMore(around)) around = around.parentElement;
    return [title.closest("tr, [role=row]") ?? around];
  }
  /** @type {(element: Element) => boolean} */
  const hasPeer = (element) => elementsIn([element]).some((other) => other !== title && isVisible(other) &&
    (other.tagName === title.tagName || (title.matches(HEADING) && other.matches(HEADING) && other.tagName < title.tagName)));
  /** @type {(parts: Node[]) => boolean} */
  const hasControl = (parts) => !kind || elementsIn(parts).some((element) => element !== title && element.matches(KINDS[kind].selector) && faceOf(element));
  let section = title;
  while (section.parentElement && section.parentElement !== document.body && !hasPeer(section.parentElement)) section = section.parentElement;
  /** @type {Node[]} */
  let parts = [section];
  for (let next = section.nextSibling; next && !(next instanceof Element && hasPeer(next)); next = next.nextSibling) parts.push(next);
  // A label may head a whole panel, whose fields have labels too. A heading never reaches past its peers.
  while (!hasControl(parts) && title.matches("label") && section.parentElement && parts.length === 1) parts = [(section = section.parentElement)];
  return !hasControl(parts) && title.matches("label") && section.parentElement ? [section.parentElement] : parts;
}

/** @type {(scopes: Scope[], kind?: Kind) => Node[]} */
const within = (scopes, kind) =>
  scopes.reduce((/** @type {Node[]} */ roots, scope) => {
    if (scope === "dialog") return [theOne(elementsIn(roots).filter((element) => element.matches("dialog, [role=dialog], [role=alertdialog]") && isVisible(element)), "open dialog")];
    if ("under" in scope) return under(roots, scope.under, kind);
    const rows = withText(roots, scope.row).flatMap((element) => element.closest("tr, [role=row]") ?? element.closest("li") ?? []);
    return [theOne([...new Set(rows)], `row with "${scope.row}"`)];
  }, [document.body]);

/** @type {(control: Control) => { all: Element[], named: Element[], what: string }} */
function search({ name, kind, scopes }) {
  const all = elementsIn(within(scopes, kind)).filter((element) => element.matches(KINDS[kind].selector) && faceOf(element));
  const exact = all.filter((element) => name === null || nameOf(element) === asName(name));
  // Where that name is written for screen readers, a user reads the label or the placeholder.
  /** @type {(element: Element) => string[]} */
  const captions = (element) => [element.getAttribute("placeholder"), ...labelsOf(element).map(visibleText)].map(asName);
  const named = exact.length ? exact : all.filter((element) => name && captions(element).includes(asName(name)));
  return { all, named, what: KINDS[kind].noun + (name === null ? "" : ` "${name}"`) };
}

/** The one control that is meant. What a modal dialog covers is not. @type {(control: Control) => Element} */
function find(control) {
  const { all, named, what } = search(control);
  const modal = openModal();
  const reachable = named.some((element) => modal?.contains(element)) ? named.filter((element) => modal?.contains(element)) : named;
  if (!reachable.length && all.length) throw new NotYet(`there is no ${what}, only ${listed([...new Set(all.map(nameOf))].filter(Boolean))}`);
  return theOne(reachable, what);
}
