// The text that a person can read. Styles are slow to read, so each search first narrows by the raw text.

/** @typedef {{ text: string, node?: Node }} Piece */

const BUTTON_INPUT = "input[type=submit], input[type=button], input[type=reset], input[type=image]";

/** What a select or a button shows, which is in no text of its own. @type {(element: Element) => string} */
const faceText = (element) => (element.localName === "select" ? [...element.selectedOptions].map((option) => option.text).join(" ") : element.value);

/** The visible text as written, not as `text-transform` draws it. @type {(node: Node, pieces?: Piece[]) => Piece[]} */
function piecesOf(node, pieces = []) {
  if (isText(node)) {
    if (!node.data.trim()) pieces.push({ text: " " });
    else if (isVisible(node)) pieces.push({ text: node.data, node });
    return pieces;
  }
  if (!isElement(node) || node.localName === "textarea") return pieces;
  if (node.localName === "select" || node.localName === "input") {
    const hasText = (node.localName === "select" || node.matches(BUTTON_INPUT)) && isVisible(node);
    pieces.push(hasText ? { text: ` ${faceText(node)} `, node } : { text: " " });
    return pieces;
  }
  const style = styleOf(node), display = style.display;
  if (display === "none") return pieces;
  const isApart = !/^(inline|contents)$/.test(display) || node.localName === "br" || node.localName === "iframe" ||
    [style.marginLeft, style.marginRight, style.paddingLeft, style.paddingRight].some((gap) => parseFloat(gap) > 0);
  const isFolded = node.localName === "details" && !node.open;
  if (isApart) pieces.push({ text: " " });
  eachChild(node, (child) => (!isFolded || child.localName === "summary") && piecesOf(child, pieces));
  if (isApart) pieces.push({ text: " " });
  return pieces;
}

/** @type {(node: Node) => string} */
const visibleText = remembered((node) => tidy(piecesOf(node).map((piece) => piece.text).join("")));

/** @type {(text: string, node: Node) => string} */
function asDrawn(text, node) {
  const transform = styleOf(isText(node) ? parentOf(node) : node).textTransform;
  if (transform === "capitalize") return text.replace(/(?<=^|\s)\p{L}/gu, (letter) => letter.toUpperCase());
  return transform === "uppercase" ? text.toUpperCase() : transform === "lowercase" ? text.toLowerCase() : text;
}

/** Finds a text in any letter case, as whole words: "1 result" is not in "11 results". @type {(text: string) => RegExp} */
function wordsPattern(text) {
  const wanted = tidy(text);
  need(wanted, () => "the text to look for is empty");
  const WORD = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{N}]";
  /** @type {(edge: string, guard: string) => string} */
  const at = (edge, guard) => (new RegExp(edge, "u").test(wanted) ? guard : "");
  const start = at(`^${WORD}`, `(?<!${WORD})`) + at("^\\d", `(?<!\\d[.,])(?<!(?<!${WORD})[-−])`);
  const end = at(`${WORD}$`, `(?!${WORD})`) + at("\\d$", "(?![.,]\\d)");
  return new RegExp(start + wanted.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replaceAll(" ", "\\s+") + end, "giu");
}

/** Each place where `text` is visible, in any letter case, in the order of the page. @type {(roots: Node[], text: string) => Generator<{ text: string, nodes: Node[], at: number }>} */
function* matchesIn(roots, text) {
  const parts = [];
  let all = "";
  for (const piece of roots.flatMap((root) => piecesOf(root))) {
    const start = all.length;
    all += tidy(`|${piece.text}|`).slice(1, -1);
    if (piece.node) parts.push({ node: piece.node, start, end: all.length });
  }
  for (const { 0: found, index } of all.matchAll(wordsPattern(text))) {
    const nodes = parts.filter(({ start, end }) => start < index + found.length && end > index).map((part) => part.node);
    yield { text: tidy(found), nodes, at: index };
  }
}

/** The places of `text` that `fits` accepts, of which it gives the first it finds. @type {(roots: Node[], text: string, fits: (match: { text: string, nodes: Node[] }) => boolean) => { text: string } | undefined} */
function findText(roots, text, fits) {
  const words = tidy(text).toLowerCase().split(" ");
  need(words[0], () => "the text to look for is empty");
  const texts = roots.flatMap((root) => nodesIn(root).texts);
  const buttons = roots.flatMap((root) => nodesIn(root).elements.filter((element) => element.localName === "input" && element.matches(BUTTON_INPUT)));
  const raw = tidy(texts.map((node) => node.data).join("") + buttons.map(faceText).join(" ")).toLowerCase();
  if (!words.every((word) => raw.includes(word))) return undefined;
  const firstIn = (/** @type {Node[]} */ parts) => {
    for (const match of matchesIn(parts, text)) if (fits(match)) return match;
  };
  // Most texts stand in one node, and then only its block has to be read.
  for (const node of texts.filter((node) => node.data.includes(text)).slice(0, 10)) {
    const block = closest(node, (element) => roots.includes(element) || !/^(inline|contents)$/.test(styleOf(element).display));
    const match = firstIn(roots.includes(node) ? roots : [block]);
    if (match) return match;
  }
  return firstIn(roots);
}

/** In its own letter case, as written or as drawn, and not covered. @type {(text: string) => (match: { text: string, nodes: Node[] }) => boolean} */
const readsAs = (text) => (match) => (match.text === tidy(text) || asDrawn(match.text, match.nodes[0]) === tidy(text)) && !match.nodes.some(isCovered);

/** @type {(roots: Node[], text: string) => boolean} */
const shows = (roots, text) => !!findText(roots, text, readsAs(text));

/** The innermost elements whose whole text this is. @type {(roots: Node[], text: string) => Element[]} */
function withText(roots, text) {
  const wanted = asName(text), found = [];
  for (const root of roots) {
    for (const node of nodesIn(root).texts) {
      const data = node.data;
      if (!wanted || (!data.includes(wanted[0]) && wanted[0] < "\x80")) continue;
      const start = data.length < 200 && /^[\w ]*$/.test(data) && !data.includes("  ") ? data.trim() : asName(data);
      if (!start || !wanted.startsWith(start) || !isVisible(node)) continue;
      const whole = closest(node, (element) => element === root || asName(visibleText(element)).length >= wanted.length);
      if (whole && asName(visibleText(whole)) === wanted) found.push(whole);
    }
  }
  return innermost(found);
}
