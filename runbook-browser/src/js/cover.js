// Leaves texts blank for a screenshot. It does so through animations, which change no node that the
// page's own scripts could be watching.

/** The pieces of text on the page, in order, each with the element that draws it. @type {() => { holder: Element, text: string }[]} */
function textPieces() {
  const { elements, texts } = nodesIn(pageRoot());
  const fields = elements.filter((element) => element.matches("input:not([type=password]), textarea"));
  const pieces = [...texts.map((node) => ({ holder: closest(node, "select") ?? parentOf(node), text: node.data })), ...fields.map((field) => ({ holder: field, text: field.value || field.placeholder }))];
  return pieces.filter(({ holder, text }) => holder && text.trim() && styleOf(holder).display !== "none").map(({ holder, text }) => ({ holder, text: text.trim().toWellFormed() }));
}

/** @type {Animation[]} */
let covers = [];

/** @type {Record<string, (...parts: any[]) => unknown>} */
const COVER = {
  texts: () => textPieces().map((piece) => piece.text),
  cover(/** @type {string[]} */ texts) {
    const blank = { color: "transparent", webkitTextFillColor: "transparent", textShadow: "none", fill: "transparent", stroke: "transparent", background: "gray" };
    const secret = new Set(texts);
    covers = textPieces().filter((piece) => secret.has(piece.text)).map(({ holder }) => {
      // A placeholder has colours of its own.
      const style = holder.placeholder && !holder.value ? { opacity: 0 } : blank;
      return holder.animate([style, style], { duration: Infinity });
    });
  },
  uncover: () => covers.forEach((cover) => cover.cancel()),
};
