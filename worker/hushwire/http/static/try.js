import { element } from "./element.js";

const byId = (id) => document.getElementById(id);
const comment = byId("comment");
let asking = false;
let outdated = false;

/** One request at a time, and always a last one for the text as it now stands. */
async function refresh() {
  outdated = true;
  if (asking) return;
  asking = true;
  while (outdated) {
    outdated = false;
    const text = comment.value;
    let problem = "";
    try {
      if (text) show(text, await score(text));
    } catch (error) {
      problem = error.message;
    }
    byId("problem").textContent = problem;
    byId("problem").hidden = !problem;
    byId("verdict").hidden = !text || Boolean(problem);
  }
  asking = false;
}

async function score(text) {
  const headers = new Headers({ "Content-Type": "application/json" });
  const key = byId("key").value.trim();
  if (/^[!-~]+$/.test(key)) headers.set("X-Goog-Api-Key", key);
  const body = JSON.stringify({ texts: [text] });
  const response = await fetch("v1/score", { method: "POST", headers, body }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) {
    byId("key-field").hidden = false;
    throw new Error(key ? "That API key is not valid." : "This server needs an API key.");
  }
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  throw new Error(reply?.error?.message ?? `The server answered ${response.status}.`);
}

function show(text, { model, policy, results: [result] }) {
  byId("verdict").dataset.action = result.action;
  byId("action").textContent = result.action;
  byId("reason").textContent = result.reason ?? "No rule flags this comment.";
  byId("priority").textContent = result.flagged ? `· priority ${result.priority.toFixed(2)}` : "";
  byId("marked").replaceChildren(...highlighted(text, result.spans));
  byId("unreadable").hidden = !result.unreadable;
  const rows = Object.entries(result.scores).map(([label, value]) =>
    element(
      "tr",
      { className: result.labels.includes(label) ? "crossed" : "" },
      element("th", { scope: "row" }, label),
      element("td", {}, element("progress", { value, ariaLabel: label })),
      element("td", {}, value.toFixed(2)),
    ),
  );
  byId("scores").replaceChildren(...rows);
  byId("serving").textContent = `model ${model} · policy ${policy}`;
}

function* highlighted(text, spans) {
  // Spans count code points, while a string's own indices count UTF-16 units.
  const characters = Array.from(text);
  let done = 0;
  for (const { start, end } of spans) {
    yield characters.slice(done, start).join("");
    yield element("mark", {}, characters.slice(start, end).join(""));
    done = end;
  }
  yield characters.slice(done).join("");
}

comment.addEventListener("input", refresh);
byId("key").addEventListener("input", refresh);
for (const example of byId("examples").children) {
  example.addEventListener("click", () => {
    comment.value = example.value;
    refresh();
  });
}
refresh();
