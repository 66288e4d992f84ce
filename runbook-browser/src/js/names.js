// The kinds of control, their names and their states.

/** @typedef {"clickable" | "textbox" | "list" | "option" | "checkbox" | "field" | "file" | "any" | "thing"} Kind */

const TEXTBOX = `textarea, [contenteditable=""], [contenteditable=true], [contenteditable=plaintext-only], [role=textbox], [role=searchbox],
  input:not([type=hidden], [type=checkbox], [type=radio], [type=submit], [type=button], [type=reset], [type=image], [type=file])`;
/** A date or a time, with a box for each of its parts. */
const SEGMENTED = "[role=group]:has([role=spinbutton]:not(input) ~ [role=spinbutton], * ~ * > [role=spinbutton]:not(input))";
const CHECKBOX = "input[type=checkbox], input[type=radio], [role=checkbox], [role=radio], [role=switch], [role=menuitemcheckbox], [role=menuitemradio]";
const LIST = "select, [role=combobox], [role=listbox], [aria-haspopup=listbox], [role=radiogroup]";
const CLICKABLE = `a[href], button, summary, ${BUTTON_INPUT},
  [role=button], [role=link], [role=tab], [role^=menuitem], [role=option], [role=treeitem], [role=combobox]:not(input)`;
const FIELD = `${TEXTBOX}, ${SEGMENTED}, ${CHECKBOX}, ${LIST}, [role=slider], [role=spinbutton]`;
const CONTROL = `${FIELD}, input[type=file], ${CLICKABLE}`;
const HEADING = "h1, h2, h3, h4, h5, h6, [role=heading]";
const DIALOG = "dialog, [role=dialog], [role=alertdialog]";

/** @type {Record<Kind, { selector: string, noun: string }>} */
const KINDS = {
  clickable: { selector: CLICKABLE, noun: "button or link" },
  textbox: { selector: `${TEXTBOX}, ${SEGMENTED}`, noun: "text field" },
  list: { selector: LIST, noun: "list" },
  option: { selector: "[role=option], [role=menuitemradio], [role=radio], input[type=radio]", noun: "option" },
  checkbox: { selector: CHECKBOX, noun: "checkbox" },
  field: { selector: FIELD, noun: "field" },
  file: { selector: `input[type=file], ${CLICKABLE}`, noun: "file field or button" },
  any: { selector: CONTROL, noun: "control" },
  thing: { selector: `${CONTROL}, img[alt], [aria-label], [title]`, noun: "control or text" },
};

/** What `node` adds to the name of `named`. @type {(node: Node, named: Element) => string} */
function nameFromContent(node, named) {
  if (isText(node)) return node.data;
  if (!isElement(node) || node.matches("input, select, textarea")) return "";
  const { display, visibility } = styleOf(node);
  if (node !== named && (display === "none" || visibility === "hidden" || node.ariaHidden === "true")) return "";
  const label = node !== named && (node.getAttribute("aria-label") || node.getAttribute("alt"));
  const text = label || childrenOf(node).map((child) => nameFromContent(child, named)).join("");
  return /^(inline|contents)$/.test(display) ? text : ` ${text} `;
}

/** @type {(element: Element) => HTMLLabelElement[]} */
const labelsOf = (element) => (element.getRootNode().querySelector("label") ? [...(element.labels ?? [])] : []);

/** The elements that an attribute such as `aria-controls` names. @type {(element: Element, attribute: string) => Element[]} */
const referredBy = (element, attribute) => element.getAttribute(attribute)?.split(/\s+/).flatMap((id) => element.getRootNode().getElementById(id) ?? []) ?? [];

/** @type {(element: Element) => string[]} */
const labellingTexts = (element) => referredBy(element, "aria-labelledby").map((label) => label.ariaLabel || nameFromContent(label, label));

/** The accessible name, by the usual order of its sources. @type {(element: Element) => string} */
const nameOf = remembered((element) =>
  asName(labellingTexts(element).join(" ")) ||
  asName(element.getAttribute("aria-label")) ||
  asName(labelsOf(element).map((label) => nameFromContent(label, label)).join(" ")) ||
  asName(element.getAttribute("alt") || (element.matches(BUTTON_INPUT) ? element.value : "")) ||
  asName(element.matches(`${TEXTBOX}, [role=listbox], [role=radiogroup], table`) ? "" : nameFromContent(element, element)) ||
  asName(element.getAttribute("title")) ||
  asName(element.getAttribute("placeholder")));

/** Where the name is written for screen readers, a user reads one of these. @type {(element: Element) => string[]} */
function captionsOf(element) {
  const captions = [element.getAttribute("placeholder"), ...labelsOf(element).map(visibleText)];
  if (element.matches(FIELD)) captions.push(labellingTexts(element)[0]);
  // A component may keep the name on its host, and the control inside.
  captions.push(element.getRootNode().host?.getAttribute("aria-label"));
  if (element.matches(CLICKABLE)) captions.push(visibleText(element), asDrawn(visibleText(element), element));
  return captions.map(asName).filter(Boolean);
}

/** What a person sees of a control. A styled checkbox or file field is often hidden behind its label, or lies unseen over its drawing. @type {(element: Element) => Element | undefined} */
function faceOf(element) {
  if (isVisible(element)) return element;
  if (!element.matches("input")) return undefined;
  const isOverlay = element.checkVisibility({ visibilityProperty: true }) && element.getBoundingClientRect().width > 1 && isVisible(parentOf(element));
  if (element.type === "range") return isVisible(parentOf(element)) ? parentOf(element) : undefined;
  if (element.matches("[role=combobox]")) return isOverlay ? element : undefined;
  if (!element.matches(`${CHECKBOX}, [type=file]`)) return undefined;
  return labelsOf(element).find(isVisible) ?? (isOverlay ? element : undefined);
}

/** The field of a list is read-only because it is filled by choosing. @type {(element: Element) => boolean} */
const isDisabled = (element) =>
  element.matches(":disabled, [aria-readonly=true]") || (element.matches(TEXTBOX) && element.matches("[readonly]:not([role=combobox])")) || !!closest(element, "[aria-disabled=true], [inert]");

/** @type {(element: Element) => "checked" | "not checked" | "partly checked"} */
const checkOf = (element) => (element.indeterminate || element.ariaChecked === "mixed" ? "partly checked" : element.matches(":checked, [aria-checked=true]") ? "checked" : "not checked");

/** @type {(element: Element) => string} */
function valueOf(element) {
  if (element.localName === "select") return [...element.selectedOptions].map((option) => tidy(option.text)).join(", ");
  if (element.matches("input, textarea")) return element.value.replace(/[\u200e\u2066-\u2069]/g, "");
  if (element.matches("[role=listbox], [role=radiogroup]")) return elementsIn([element], "[aria-selected=true], [aria-checked=true], :checked").map(nameOf).join(", ");
  if (element.matches("[role=slider], [role=spinbutton]")) return element.ariaValueText ?? element.ariaValueNow ?? "";
  if (element.matches(SEGMENTED)) return tidy(closest(element.querySelector("[role=spinbutton]"), (part) => part.querySelectorAll("[role=spinbutton]").length > 1)?.textContent);
  const inner = element.matches(LIST) && element.querySelector("input:not([type=hidden])");
  return element.matches("[data-placeholder][role=combobox]") ? "" : visibleText(element) || (inner ? inner.value : "");
}
