// Watches for what may appear at no time. It tells the driver at once, since the document may be about to go.

const lookout = { wanted: /** @type {[string, Condition][]} */ ([]), seen: /** @type {Record<string, string>} */ ({}), stop: () => {} };

function lookOut() {
  forget();
  for (const [key, condition] of lookout.wanted) {
    try {
      const found = !lookout.seen[key] && presenceOf(condition);
      if (found) lookout.seen[key] = found.toWellFormed();
      // A frame of another origin cannot tell whether it is shown, so it waits to be asked.
      if (found && window === top) window.runbookSaw?.(JSON.stringify([key, lookout.seen[key]]));
    } catch (error) {
      // A row or a dialog that is not there yet shows nothing.
      if (!(error instanceof NotYet)) throw error;
    }
  }
}

/** Looks before each frame that follows a change, and also by the clock, for styles, shadow roots and frames. @type {(wanted: [string, Condition][]) => void} */
function startLookout(wanted) {
  lookout.stop();
  if (window !== top) wanted = wanted.map(([key, absence]) => [key, withoutRegion(absence)]);
  Object.assign(lookout, { wanted, seen: {} });
  if (!wanted.length) return;
  let isParsed = document.readyState === "complete", isDue = false, restUntil = 0;
  const soon = () => {
    if (isDue || !isParsed || watched.now() < restUntil) return;
    isDue = true;
    requestAnimationFrame(() => {
      const start = watched.now();
      isDue = false;
      lookOut();
      // On a large page, it leaves most of the time to the page.
      restUntil = watched.now() + Math.min(3 * (watched.now() - start), 200);
    });
  };
  const observer = new MutationObserver(soon), timer = setInterval(soon, 100);
  observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
  addEventListener("DOMContentLoaded", () => ((isParsed = true), soon()));
  lookout.stop = () => (observer.disconnect(), clearInterval(timer));
  if (isParsed) lookOut();
}
