// Asking the server, and saying plainly what went wrong.

const SLOW_MS = 8000;

// `parts` are what to show, and `mayPass` says whether trying again can help.
class Problem extends Error {
  constructor(parts, mayPass = true) {
    super();
    Object.assign(this, { parts, mayPass });
  }
}

function problemWith(status, detail) {
  const inEnglish = detail ? [" ", html("span", { lang: "en" }, detail)] : [];
  if (status === 429) return new Problem([words("The server is too busy.")]);
  if (status === 413) return new Problem([words("This is too long to translate at once."), ...inEnglish], false);
  if (detail && status < 500) return new Problem([words("The server cannot translate this."), ...inEnglish], false);
  return new Problem([words("The server has a fault, or is out of reach (HTTP {status}).", { status })]);
}

// A proxy's error page is not JSON, and may even come with status 200.
async function ask(path, options, read = (response) => response.json()) {
  let response;
  try {
    response = await fetch(path, options);
    if (response.ok) return await read(response);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    if (!response) throw new Problem([words("The server does not answer.")]);
  }
  throw problemWith(response.status, (await response.json().catch(() => null))?.error);
}

function post(path, fields, signal) {
  return ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields), signal });
}

function showProblem(problem, retry) {
  byId("problem").hidden = !problem;
  byId("problem").firstElementChild.replaceChildren(...problem?.parts ?? []);
  Object.assign(byId("retry"), { hidden: !problem?.mayPass, onclick: retry });
}

// Makes a function of which only the newest call may change the page. It resolves to whether the work was done.
function newestOnly(work) {
  let pending = new AbortController();

  async function start(...values) {
    start.cancel();
    const { signal } = (pending = new AbortController());
    const retry = () => start(...values);
    const slow = setTimeout(() => signal.aborted || showProblem(new Problem([words("The server is taking long. You can wait, or try again.")]), retry), SLOW_MS);
    try {
      await work(signal, ...values);
      if (!signal.aborted) showProblem(null);
      return !signal.aborted;
    } catch (error) {
      if (error instanceof Problem && !signal.aborted) showProblem(error, retry);
      else if (!signal.aborted) throw error;
      return false;
    } finally {
      clearTimeout(slow);
    }
  }

  start.cancel = () => pending.abort();
  return start;
}
