// Runs first in each document. It notes what the page is waiting for and what went wrong, and keeps
// it in its one tab.
(() => {
  /** @type {{ pending: Set<{ since: number }>, errors: { message: string, status?: number }[] }} */
  const state = { pending: new Set(), errors: [] };
  Object.defineProperty(window, Symbol.for("runbook"), { value: state });

  /** A write that is refused is an answer, but a read that is refused leaves a hole. @type {(url: unknown, method: string) => (status: number | null) => void} */
  const track = (url, method) => {
    const request = { since: performance.now() };
    state.pending.add(request);
    return (status) => {
      state.pending.delete(request);
      if (status === 0) state.errors.push({ message: `the request for ${url} failed` });
      else if (status !== null && status >= (method.toUpperCase() === "GET" ? 400 : 500)) state.errors.push({ message: `${url} returned ${status}`, status });
    };
  };

  const fetch = window.fetch;
  window.fetch = function (/** @type {[RequestInfo | URL, RequestInit?]} */ ...parts) {
    const asked = parts[0] instanceof Request ? parts[0] : { url: parts[0], method: "GET" };
    const done = track(asked.url, parts[1]?.method ?? asked.method);
    return fetch.apply(this, parts).then(
      (response) => {
        // The page has yet to read the body, so the request counts until that has arrived.
        response.clone().arrayBuffer().finally(() => done(response.status)).catch(() => {});
        return response;
      },
      (/** @type {Error} */ error) => {
        done(error?.name === "AbortError" ? null : 0);
        throw error;
      },
    );
  };

  /** @type {WeakMap<XMLHttpRequest, [unknown, string]>} */
  const opened = new WeakMap();
  const { open, send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.open = function (/** @type {any[]} */ ...parts) {
    opened.set(this, [parts[1], parts[0]]);
    return Reflect.apply(open, this, parts);
  };
  XMLHttpRequest.prototype.send = function (/** @type {XMLHttpRequestBodyInit | Document | null | undefined} */ body) {
    const done = track(...(opened.get(this) ?? ["", ""]));
    this.addEventListener("load", () => done(this.status));
    this.addEventListener("error", () => done(0));
    this.addEventListener("loadend", () => done(null));
    return send.call(this, body);
  };

  addEventListener("error", ({ target, message }) => {
    if (target === window) state.errors.push({ message: String(message) });
    // A script from elsewhere, such as one for analytics, is often out of a test machine's reach.
    else if (target instanceof HTMLScriptElement && target.src.startsWith(`${location.origin}/`)) state.errors.push({ message: `${target.src} did not load` });
  }, true);
  addEventListener("unhandledrejection", (event) => state.errors.push({ message: String(event.reason) }));

  // Another tab would be out of the driver's sight, and out of its bounds.
  window.open = (url) => (url && location.assign(url), null);
  for (const type of ["click", "submit"]) {
    addEventListener(type, (event) => {
      const from = event.target instanceof Element ? event.target.closest("a, form") : null;
      const to = from?.getAttribute("target") ?? document.querySelector("base")?.target;
      if (to && !to.match(/^_(self|top|parent)$/) && !(to in window.frames)) from?.setAttribute("target", "_self");
    }, true);
  }
})();
