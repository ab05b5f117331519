import { element } from "./element.js";

const api = await (await fetch("openapi.json")).json();
const nameOf = (schema) => schema.$ref.split("/").pop();
const resolved = (schema) => (schema.$ref ? api.components.schemas[nameOf(schema)] : schema);
const bodyOf = (message) => message.content["application/json"].schema;

function typeOf(schema) {
  if (schema.$ref) return "object";
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  return schema.type ?? "anything";
}

/** A row for each field, and then for the fields inside it. */
function* fields(schema, path) {
  const { properties = {}, anyOf = [], items, additionalProperties } = resolved(schema);
  for (const [name, field] of Object.entries(properties)) {
    const own = path ? `${path}.${name}` : name;
    const cells = [element("code", {}, own), typeOf(field), field.description ?? ""];
    yield element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    yield* fields(field, own);
  }
  for (const choice of anyOf) yield* fields(choice, path);
  if (items) yield* fields(items, `${path}[]`);
  if (additionalProperties) yield* fields(additionalProperties, `${path}.*`);
}

function example(schema) {
  if (schema.examples) return schema.examples[0];
  const { properties } = resolved(schema);
  if (!properties) return undefined;
  return Object.fromEntries(Object.entries(properties).map(([name, each]) => [name, example(each)]));
}

function table(title, schema) {
  const rows = element("table", { className: "fields" }, ...fields(schema, ""));
  return [element("h3", {}, title), element("div", { className: "wide" }, rows)];
}

function sender(path, schema) {
  const value = JSON.stringify(example(schema), null, 2);
  const rows = value.split("\n").length;
  const body = element("textarea", { value, rows, spellcheck: false, ariaLabel: "Request body" });
  const reply = element("pre", { hidden: true });
  async function onclick() {
    try {
      const headers = { "X-Goog-Api-Key": document.getElementById("key").value };
      const response = await fetch(`.${path}`, { method: "POST", headers, body: body.value });
      reply.textContent = `${response.status}\n${JSON.stringify(await response.json(), null, 2)}`;
    } catch (error) {
      reply.textContent = error.message;
    }
    reply.hidden = false;
  }
  return [element("h3", {}, "Try it"), body, element("button", { onclick }, "Send"), reply];
}

document.getElementById("about").textContent = api.info.description;
for (const [path, { post }] of Object.entries(api.paths)) {
  const { 200: success, ...errors } = post.responses;
  const causes = Object.entries(errors).map(([status, { description }]) =>
    element("li", {}, element("code", {}, status), ` ${description}`),
  );
  document.querySelector("main").append(
    element(
      "section",
      { className: "card operation" },
      element("h2", {}, element("code", {}, `POST ${path}`)),
      element("p", {}, post.description),
      ...table("Request", bodyOf(post.requestBody)),
      ...table("Reply", bodyOf(success)),
      element("h3", {}, "Errors"),
      element("ul", {}, ...causes),
      ...sender(path, bodyOf(post.requestBody)),
    ),
  );
}
