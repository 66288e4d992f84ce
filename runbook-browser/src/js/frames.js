// An absence must also hold in the frames of other origins. This document cannot read them, so it names
// them to the driver, which asks the library in each.

/** @typedef {{ id: string | null, url: string, absence: Condition }} ForeignFrame */

/** For a frame, which is all in one region or all outside it. @type {(absence: Condition) => Condition} */
const withoutRegion = ({ kind, parts }) => ({ kind, parts: kind === "lacks" ? [parts[0], []] : { ...parts, scopes: [] } });

/** Those that a person sees in the region of an absence. @type {(condition: Condition) => ForeignFrame[]} */
function foreignFrames(condition) {
  const { kind, parts } = condition;
  if (kind !== "lacks" && kind !== "missing") return [];
  const isForeign = (/** @type {HTMLIFrameElement} */ frame) => frame.contentWindow && !frame.contentDocument && isVisible(frame);
  const frames = elementsIn(within(kind === "lacks" ? parts[1] : parts.scopes), "iframe, frame, object").filter(isForeign);
  return frames.map((frame) => ({ id: watched.frameIds.get(frame) ?? null, url: frame.src ?? frame.data, absence: withoutRegion(condition) }));
}

/** What this frame has of `absence`. The top document has said that the frame is in its region. @type {(absence: Condition) => unknown} */
function lookInFrame(absence) {
  const status = statusOf(), error = status >= 400 ? `it came with status ${status}` : watched.errors[0]?.message;
  const watch = lookout.wanted.find(([, wanted]) => JSON.stringify(wanted) === JSON.stringify(absence));
  return {
    why: presenceOf(absence) ?? (error && `this absence proves nothing, as a frame had an error: ${error}`),
    seen: watch && lookout.seen[watch[0]],
    isQuiet: document.readyState === "complete" && !openRequests().length && watched.now() - watched.repliedAt >= DRAW_MS,
    frames: foreignFrames(absence),
  };
}
