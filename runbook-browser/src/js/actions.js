// Gets a control ready for an Action. The driver then sends the mouse and key events.

function markAction() {
  watched.actedAt = watched.now();
  watched.answered.clear();
}

/** @type {(element: Element, control: Control) => Element} */
function usable(element, control) {
  need(!isDisabled(element), () => `${label(control)} is disabled`);
  return element;
}

/** @type {(field: Element) => void} */
const announce = (field) => ["input", "change"].forEach((type) => field.dispatchEvent(new Event(type, { bubbles: true, composed: type === "input" })));

/** Whether an animation that will end is moving it. @type {(element: Element) => boolean} */
const isSliding = (element) => !!closest(element, (outer) => outer.getAnimations().some(({ playState, effect }) =>
  playState === "running" && effect.getComputedTiming().endTime < 5000 &&
  effect.getKeyframes().some((frame) => Object.keys(frame).some((key) => /^(transform|translate|scale|top|left|right|bottom|margin|(max)?(height|width))/i.test(key)))));

/** Where the mouse reaches the element, once it stands still. @type {(element: Element, what: string, isPartOfIt?: (cover: Element) => boolean) => Promise<[number, number]>} */
async function pointOn(element, what, isPartOfIt = () => false) {
  const face = faceOf(element) ?? element;
  // A click on a label that floats over a list only gives it the focus, so a bare point is better.
  const reach = () => {
    const bare = openPoint(face, () => true);
    return bare.point ? bare : openPoint(face, (cover) => !labelsOf(element).some((label) => contains(label, cover)) && !isPartOfIt(cover));
  };
  const place = () => JSON.stringify(shapeOf(face).getBoundingClientRect());
  if (!reach().point) scrollTo(face);
  const before = place();
  await nextFrame();
  need(face.isConnected && place() === before && !isSliding(face), () => `${what} keeps moving`);
  const { point, cover } = reach();
  need(point, () => `${what} is ${cover ? `covered by a <${cover.localName}>` : "off the screen"}`);
  markAction();
  return point;
}

/** A script can reach a field that a user cannot. @type {(field: Element, control: Control) => Promise<[number, number]>} */
function pointOnField(field, control) {
  const modal = openModal();
  need(!modal || contains(modal, field) || closest(field, DIALOG), () => `${label(control)} is behind a dialog`);
  // A widget may draw its placeholder or its value over its field.
  const height = faceOf(field).getBoundingClientRect().height;
  const widget = closest(parentOf(field), (outer) => !parentOf(outer) || parentOf(outer).getBoundingClientRect().height > 3 * height);
  const isSmall = (/** @type {Element} */ element) => element.getBoundingClientRect().height <= 3 * height;
  return pointOn(field, label(control), (cover) => contains(widget, cover) && isSmall(cover) && styleOf(cover).position !== "fixed");
}

/** @type {(list: HTMLSelectElement, control: Control, text: string) => null} */
function pickOption(list, control, text) {
  const options = [...list.options].filter((option) => !option.matches(":disabled") && !option.hidden);
  const fitting = options.filter((option) => tidy(option.text) === tidy(text));
  need(fitting.length, () => `${label(control)} has no option "${text}", only ${listed(options.map((option) => tidy(option.text)))}`);
  markAction();
  list.focus();
  theOne(fitting, `option "${text}"`).selected = true;
  announce(list);
  return null;
}

/** The list whose option is to be clicked next. @type {Element | undefined} */
let openList;

/** @type {Record<string, (...parts: any[]) => unknown>} */
const ACTIONS = {
  ready: markAction,
  click: (/** @type {Control} */ control) => pointOn(usable(findTarget(control), control), label(control)),
  /** A disabled button can have a tooltip, which the element around it shows. */
  point(/** @type {Control} */ control) {
    const element = findTarget(control);
    return pointOn(element, label(control), (cover) => cover === parentOf(element));
  },
  isPartlyChecked: (/** @type {Control} */ control) => checkOf(find(control)) === "partly checked",
  toggle(/** @type {Control} */ control, /** @type {boolean} */ wanted) {
    const box = usable(find(control), control);
    return checkOf(box) === (wanted ? "checked" : "not checked") ? null : pointOn(box, label(control));
  },
  /** How a value gets into the field, and what it holds. */
  field(/** @type {Control} */ control) {
    const field = find(control);
    need(!field.matches(CHECKBOX), () => `${label(control)} is a checkbox; write \`Tick\` or \`Untick\``);
    return [field.matches(LIST), valueOf(field)];
  },
  /** Selects what the field holds, and says which keys it needs. A date it sets itself, since its keys depend on the locale. */
  async focus(/** @type {Control} */ control, /** @type {string} */ text) {
    const field = usable(find(control), control);
    need(!field.readOnly, () => `${label(control)} takes no typing; write \`Select\``);
    await pointOnField(field, control);
    if (/^(date|datetime-local|month|week|time|range|color)$/.test(field.type)) {
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, text);
      need(field.value === text, () => /range|color/.test(field.type) ? `${label(control)} does not take "${text}"` : `${label(control)} takes a ${field.type} in ISO form, as in 2026-03-04 or 14:30`);
      announce(field);
      return "none";
    }
    const isSegmented = field.matches(SEGMENTED), target = isSegmented ? field.querySelector("[role=spinbutton]") : field;
    target.focus();
    // Masked fields and editors set their own selection when they get the focus, and read ours a moment later.
    const isScripted = !field.select || field.inputMode !== "" || field.placeholder !== "";
    if (isScripted) await nextFrame();
    need(target.getRootNode().activeElement === target, () => `${label(control)} does not take the focus`);
    if (isSegmented) return "segments";
    field.select ? field.select() : field.ownerDocument.getSelection().selectAllChildren(field);
    if (isScripted) await nextFrame();
    return valueOf(field) === "" ? "text" : "replace";
  },
  /** Picks the option of a `<select>`. For any other list, it says where to click to open it, and whether to type. */
  async select(/** @type {Control} */ control, /** @type {string} */ text) {
    const list = usable(find(control), control);
    if (list.matches("[role=listbox], [role=radiogroup]")) return (openList = list), [null, false];
    const point = await pointOnField(list, control);
    if (list.localName !== "select") return (openList = list), [list.ariaExpanded === "true" ? null : point, list.localName === "input" && !list.readOnly];
    return pickOption(list, control, text);
  },
  option(/** @type {Control} */ option) {
    const owned = openList.matches("[role=listbox], [role=radiogroup]") ? [openList] : [...referredBy(openList, "aria-controls"), ...referredBy(openList, "aria-owns")];
    const found = usable(find(option, undefined, owned.length ? owned : [pageRoot()]), option);
    // A second click would take it out again.
    const isChosen = found.ariaSelected === "true" && closest(found, "[aria-multiselectable=true]");
    return isChosen ? null : pointOn(found, label(option));
  },
  choose(/** @type {Control} */ control) {
    const roots = within(control.scopes, control.kind);
    const offers = (/** @type {Element} */ list) => isVisible(list) && !isDisabled(list) && [...list.options].some((option) => tidy(option.text) === tidy(control.name));
    const target = usable(find(control, () => [...elementsIn(roots, "select").filter(offers), ...withText(roots, control.name).filter(takesClicks)], roots), control);
    return target.localName === "select" ? pickOption(target, control, control.name) : pointOn(target, label(control));
  },
  /** Takes a file field as it is. For a button, it says where to click so that the page asks for a file. */
  async upload(/** @type {Control} */ control) {
    const target = usable(find(control, (roots) => withText(roots, control.name)), control);
    const point = await pointOn(target, label(control));
    watched.chooser = target.matches("input[type=file]") ? target : null;
    return watched.chooser ? null : point;
  },
  chooser: (/** @type {Control} */ control) => need(watched.chooser, () => `${label(control)} does not ask for a file`),
  scroll(/** @type {string} */ text) {
    markAction();
    holderOf(theOne(withText([pageRoot()], text), `"${text}"`)).scrollIntoView({ behavior: "instant" });
  },
};
