// The API's routes, from its OpenAPI description.
import { get } from "../parts/api.js";
import { card, h, heading, note } from "../parts/dom.js";

export async function reference() {
  const { paths, components } = await get("openapi.json");

  /** A schema, written much as a value of it would be. */
  function shape(schema, indent = "") {
    if (schema.$ref) return shape(components.schemas[schema.$ref.split("/").at(-1)], indent);
    if (schema.anyOf) return schema.anyOf.map((one) => shape(one, indent)).join(" | ");
    if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
    if (schema.prefixItems) return `[${schema.prefixItems.map((one) => shape(one)).join(", ")}]`;
    if (schema.items) return `[${shape(schema.items, indent)}, …]`;
    if (schema.additionalProperties) return `{name: ${shape(schema.additionalProperties, indent)}}`;
    if (!schema.properties) return schema.type;
    const lines = Object.entries(schema.properties).map(([name, one]) => `${indent}  ${name}: ${shape(one, `${indent}  `)}\n`);
    return `{\n${lines.join("")}${indent}}`;
  }

  function block(title, content) {
    const [type, { schema }] = Object.entries(content ?? {})[0] ?? [null, {}];
    return type && [h("h3", null, title), h("pre", null, type === "application/json" ? shape(schema) : type)];
  }

  function route({ method, path, description, parameters = [], requestBody, responses }) {
    const lines = parameters.map((one) => `${one.name}${one.required ? "" : "?"}: ${shape(one.schema).replace(" | null", "")}${one.description ? `  # ${one.description}` : ""}`);
    const summary = h("summary", null, h("code", null, h("b", null, method.toUpperCase()), ` ${path}`), note(description.replaceAll("`", "")));
    const asked = lines.length > 0 && [h("h3", null, "Parameters"), h("pre", null, lines.join("\n"))];
    return h("details", null, summary, h("div.stack", null, asked, block("Body", requestBody?.content), block("Answer", responses[200]?.content)));
  }

  const routes = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, one]) => ({ method, path, ...one })));
  const groups = [...Map.groupBy(routes, (one) => one.tags[0])].map(([tag, own]) => card(tag, null, own.map(route)));
  return [heading("API", h("a.button", { href: "api/openapi.json" }, "openapi.json")), h("div.stack", null, groups)];
}
