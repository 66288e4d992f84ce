// The page as one tree, through shadow roots, slots and frames of the same origin. A frame has classes
// of its own, so nothing here uses `instanceof` on a node.

/** Why something does not hold yet. */
class NotYet extends Error {}

/** @type {(holds: unknown, why: () => string) => void} */
function need(holds, why) {
  if (!holds) throw new NotYet(why());
}

/** @type {Watched} */
const watched = window[Symbol.for("runbook")];

/** @type {Map<unknown, unknown>[]} */
const memories = [];
/** Keeps the answers of `compute` until the page may have changed. @type {<K, V>(compute: (key: K) => V) => (key: K) => V} */
function remembered(compute) {
  const memory = new Map();
  memories.push(memory);
  return (key) => {
    if (!memory.has(key)) memory.set(key, compute(key));
    return memory.get(key);
  };
}
const forget = () => memories.forEach((memory) => memory.clear());

/** @type {() => Promise<void>} */
const nextFrame = () => new Promise((done) => (requestAnimationFrame(done), setTimeout(done, 100))).then(forget);

/** @type {(text: string | null | undefined) => string} */
const tidy = (text) => (text ?? "").normalize().replace(/[\u00ad\u200b\u200e\u200f\u2066-\u2069]/g, "").replace(/\s+/g, " ").trim();
/** Less the colon of a label, or the star of a required field. @type {(text: string | null | undefined) => string} */
const asName = (text) => tidy(text).replace(/(?<=[^\s:*])[\s:*]+$/, "");
/** @type {(texts: string[]) => string} */
const listed = (texts) => texts.slice(0, 15).map((text) => `"${text}"`).join(", ") + (texts.length > 15 ? ", …" : "");

/** @type {(node: Node) => boolean} */
const isElement = (node) => node.nodeType === 1;
/** @type {(node: Node) => boolean} */
const isText = (node) => node.nodeType === 3;
/** @type {(element: Element) => CSSStyleDeclaration} */
const styleOf = remembered((element) => getComputedStyle(element));
/** @type {(element: Element) => ShadowRoot | undefined} */
const shadowOf = (element) => element.shadowRoot ?? watched.shadows.get(element);
/** @type {() => Element} */
const pageRoot = () => document.body ?? document.documentElement;

/** @type {(element: Element, visit: (child: Node) => void) => void} */
function eachChild(element, visit) {
  const name = element.localName;
  if (name === "script" || name === "style" || name === "noscript") return;
  if (name === "iframe" || name === "frame" || (name === "object" && element.contentDocument)) return void (element.contentDocument?.body && visit(element.contentDocument.body));
  const slotted = name === "slot" ? element.assignedNodes() : undefined;
  if (slotted?.length) return slotted.forEach(visit);
  for (let child = (shadowOf(element) ?? element).firstChild; child; child = child.nextSibling) visit(child);
}

/** @type {(element: Element) => Node[]} */
function childrenOf(element) {
  const children = [];
  eachChild(element, (child) => children.push(child));
  return children;
}

/** The browser does not name a slot of a closed shadow root. @type {(node: Node) => HTMLSlotElement | undefined} */
function closedSlotOf(node) {
  const root = watched.shadows.get(node.parentNode);
  if (root?.mode === "closed") return [...root.querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(node));
}

/** @type {(node: Node) => Element | null} */
const parentOf = (node) => node.assignedSlot ?? closedSlotOf(node) ?? node.parentElement ?? node.parentNode?.host ?? node.parentNode?.defaultView?.frameElement ?? null;

/** The node itself or its nearest ancestor that passes. @type {(node: Node | null, test: string | ((element: Element) => unknown)) => Element | null} */
function closest(node, test) {
  while (node && !(isElement(node) && (typeof test === "string" ? node.matches(test) : test(node)))) node = parentOf(node);
  return node;
}

/** @type {(outer: Node, inner: Node | null) => boolean} */
const contains = (outer, inner) => outer === inner || !!closest(inner, (element) => element === outer);

/** @type {(root: Node) => { elements: Element[], texts: Text[] }} */
const nodesIn = remembered((root) => {
  const elements = [], texts = [];
  const visit = (/** @type {Node} */ node) => {
    const type = node.nodeType;
    if (type === 3) texts.push(node);
    else if (type === 1) elements.push(node), eachChild(node, visit);
  };
  visit(root);
  return { elements, texts };
});

/** @type {(roots: Node[], selector: string) => Element[]} */
const elementsIn = (roots, selector) => roots.flatMap((root) => nodesIn(root).elements.filter((element) => element.matches(selector)));

/** Those that hold none of the others. @type {(elements: Element[]) => Element[]} */
function innermost(elements) {
  const kept = new Set(elements);
  if (kept.size > 1) for (const element of elements) for (let outer = parentOf(element); outer; outer = parentOf(outer)) kept.delete(outer);
  return [...kept];
}
