/**
 * Lists the texts of the page, makes some of them transparent, or undoes that. It does so through an
 * animation, which changes no node that the page's own scripts could be watching.
 * @param {"list" | "uncover" | string[]} job
 * @returns {string[]}
 */
(job) => {
  const covers = Symbol.for("covers");
  /** @type {(root: Document | ShadowRoot) => Element[]} */
  const below = (root) => [...root.querySelectorAll("*")].flatMap((child) => {
    const inner = child.shadowRoot ?? child.contentDocument;
    return inner ? [child, ...below(inner)] : child;
  });
  /** @type {(element: Element) => string} */
  const textOf = (element) =>
    element.matches("input:not([type=password]), textarea")
      ? element.value
      : [...element.childNodes].map((node) => (node.nodeType === Node.TEXT_NODE ? node.data : "")).join("");
  const shown = () => below(document).filter((element) => element.checkVisibility() && textOf(element).trim());

  if (job === "list") return [...new Set(shown().map((element) => textOf(element).toWellFormed()))];
  if (job === "uncover") {
    window[covers]?.forEach((cover) => cover.cancel());
    return [];
  }
  const blank = { color: "transparent", webkitTextFillColor: "transparent", textShadow: "none", background: "gray" };
  const secret = shown().filter((element) => job.includes(textOf(element).toWellFormed()));
  window[covers] = secret.map((element) => element.animate([blank, blank], { duration: Infinity }));
  return [];
}
