// The one test of whether a person can see something, and the one test of what covers it.

/** @typedef {{ left: number, top: number, right: number, bottom: number }} Box */

/** An element, or the letters of a text. @type {(node: Node) => Element | Range} */
function shapeOf(node) {
  if (isElement(node) && styleOf(node).display !== "contents") return node;
  const range = node.ownerDocument.createRange();
  range.selectNodeContents(node);
  return range;
}

/** The element in whose box a node is drawn. @type {(node: Node) => Element | null} */
const holderOf = (node) => closest(node, (element) => styleOf(element).display !== "contents");

/** @type {(color: string) => number} */
const alphaOf = (color) => Number(color.match(/^rgba\(.*, ([\d.]+)\)$|\/ ([\d.]+)\)$/)?.slice(1).find(Boolean) ?? 1);

/** How an element bounds what is in it. @type {(element: Element) => { position: string, x: string, y: string, holdsFixed: boolean, isClippedAway: boolean }} */
const boundsOf = remembered((element) => {
  const style = styleOf(element), { position, display } = style;
  const { body, documentElement } = element.ownerDocument;
  // The overflow of the root is that of the window, which a dialog only locks for a while.
  const clips = element !== body && element !== documentElement && display !== "inline" && display !== "contents";
  return {
    position: display === "contents" ? "static" : element.matches(":modal, :popover-open") ? "top-layer" : position,
    x: clips ? style.overflowX : "visible",
    y: clips ? style.overflowY : "visible",
    holdsFixed: style.transform !== "none" || style.filter !== "none",
    isClippedAway: /^(inset\((50|100)%\)|circle\(0(px|%))/.test(style.clipPath) || (/absolute|fixed/.test(position) && /^rect\(([01]px,? ?){4}\)/.test(style.clip)),
  };
});

/** Whether some of `box`, which is drawn in `holder`, is on the screen or can be scrolled there. @type {(box: Box, holder: Element, isOwnBox: boolean) => boolean} */
function isInReach({ left, top, right, bottom }, holder, isOwnBox) {
  const page = holder.ownerDocument, view = page.defaultView;
  let position = "static";
  for (let element = holder; element?.ownerDocument === page && position !== "top-layer"; element = parentOf(element)) {
    const bounds = boundsOf(element);
    if (bounds.isClippedAway) return false;
    const escapes = !bounds.holdsFixed && (position === "fixed" || (position === "absolute" && bounds.position === "static"));
    if (escapes) continue;
    position = bounds.position;
    if ((bounds.x === "visible" && bounds.y === "visible") || (isOwnBox && element === holder)) continue;
    const edge = element.getBoundingClientRect();
    if (/auto|scroll/.test(bounds.x) && element.scrollWidth > element.clientWidth) [left, right] = [edge.left, edge.right];
    else if (bounds.x !== "visible") [left, right] = [Math.max(left, edge.left), Math.min(right, edge.right)];
    if (/auto|scroll/.test(bounds.y) && element.scrollHeight > element.clientHeight) [top, bottom] = [edge.top, edge.bottom];
    else if (bounds.y !== "visible") [top, bottom] = [Math.max(top, edge.top), Math.min(bottom, edge.bottom)];
    // A box of one pixel is for screen readers.
    if (right - left <= 1 || bottom - top <= 1) return false;
  }
  const isOnPage = position === "fixed"
    ? right > 0 && bottom > 0 && left < view.innerWidth && top < view.innerHeight
    : bottom + view.scrollY > 0 && (right + view.scrollX > 0 || styleOf(page.documentElement).direction === "rtl");
  return isOnPage && (!view.frameElement || isVisible(view.frameElement));
}

/** Whether an element or a text is drawn, and neither clipped nor off the page. @type {(node: Node) => boolean} */
const isVisible = remembered((node) => {
  const holder = holderOf(node);
  if (!holder?.checkVisibility({ opacityProperty: true })) return false;
  const style = styleOf(isText(node) ? parentOf(node) : node);
  if (style.visibility !== "visible") return false;
  if (isText(node) && alphaOf(style.color) === 0 && !closest(holder, (element) => styleOf(element).backgroundClip === "text")) return false;
  const box = shapeOf(node).getBoundingClientRect();
  if (box.width > 1 && box.height > 1) return isInReach(box, holder, node === holder);
  // What floats or is positioned gives its parent no size.
  return isElement(node) && childrenOf(node).some((child) => (isElement(child) || isText(child)) && isVisible(child));
});

/** Whether nothing shows through it. @type {(element: Element) => boolean} */
function isOpaque(element) {
  const style = styleOf(element);
  let alpha = element.matches("img, video") || style.backgroundImage.startsWith("url") ? 1 : alphaOf(style.backgroundColor);
  for (let outer = element; outer && alpha; outer = parentOf(outer)) alpha *= Number(styleOf(outer).opacity);
  return alpha >= 0.9;
}

/**
 * What lies over `node` at a point of its own window, of the things that `counts` picks. It is null if the point is off the screen.
 * @type {(node: Node, x: number, y: number, counts: (element: Element) => boolean) => Element | null | undefined}
 */
function coverAt(node, x, y, counts) {
  const holder = holderOf(node), root = holder.getRootNode();
  const stack = root.elementsFromPoint(x, y);
  if (!stack.length) return null;
  for (const element of stack) {
    // A text in a slot is reported as the slot's host.
    if (element === holder || (element === root.host && stack.includes(holder))) break;
    // What is in a control is part of it, but a text can be covered by its siblings.
    if (isElement(node) && contains(holder, element)) break;
    if (counts(element)) return element;
  }
  const frame = node.ownerDocument.defaultView.frameElement;
  return frame ? coverAt(frame, ...inParentWindow(frame, x, y), counts) : undefined;
}

/** @type {(frame: Element, x: number, y: number) => [number, number]} */
function inParentWindow(frame, x, y) {
  const box = frame.getBoundingClientRect(), style = styleOf(frame);
  return [x + box.left + frame.clientLeft + parseFloat(style.paddingLeft), y + box.top + frame.clientTop + parseFloat(style.paddingTop)];
}

/** A point of the top window at which nothing covers `node`, or else the cover. @type {(node: Node, counts: (element: Element) => boolean) => { point?: [number, number], cover?: Element | null }} */
function openPoint(node, counts) {
  const shape = shapeOf(node);
  const box = [...shape.getClientRects()].find((box) => box.width > 1 && box.height > 1) ?? shape.getBoundingClientRect();
  let cover = null;
  for (const [across, down] of [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85]]) {
    let point = [box.x + box.width * across, box.y + box.height * down];
    const found = coverAt(node, ...point, counts);
    cover ??= found ?? null;
    if (found !== undefined) continue;
    for (let frame = node; (frame = frame.ownerDocument.defaultView.frameElement); ) point = inParentWindow(frame, ...point);
    return { point };
  }
  return { cover };
}

/** @type {(node: Node) => void} */
const scrollTo = (node) => holderOf(node).scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });

/** Whether something opaque hides a visible node, wherever the page is scrolled to. It leaves the page as it was. @type {(node: Node) => boolean} */
function isCovered(node) {
  const holder = holderOf(node);
  const hides = (/** @type {Element} */ element) => !contains(element, holder) && isOpaque(element);
  // The browser finds only what takes the mouse. An animation changes that with no change to the document.
  const solid = { pointerEvents: "auto" };
  const animation = styleOf(holder).pointerEvents === "none" ? holder.animate([solid, solid], { duration: Infinity }) : undefined;
  let found = openPoint(node, hides);
  if (!found.point) {
    const places = [];
    for (let element = holder; element; element = parentOf(element)) places.push([element, element.scrollLeft, element.scrollTop]);
    scrollTo(node);
    found = openPoint(node, hides);
    for (const [element, left, top] of places) element.scrollTo({ left, top, behavior: "instant" });
  }
  animation?.cancel();
  return !!found.cover;
}
