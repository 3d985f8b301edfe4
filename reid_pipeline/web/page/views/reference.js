// The API's routes, from its OpenAPI description.
import { get, site, url, useAnswer } from "../parts/api.js";
import { quoted } from "../parts/config.js";
import { answered, card, h, heading, note } from "../parts/dom.js";

const JSON_TYPE = "application/json";
const BEARER = '"Authorization: Bearer $REID_PIPELINE_TOKEN"';

export function Reference() {
  const description = useAnswer(() => get("openapi.json"), []);
  return [heading("API", h("a.button", { href: url("openapi.json") }, "openapi.json")), answered(description, routes)];
}

function routes({ paths, components }) {
  const named = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema);
  const remark = ({ description, default: usual }) => {
    const words = [description, usual != null && `By default ${JSON.stringify(usual)}.`].filter(Boolean);
    return words.length ? `  # ${words.join(" ").replaceAll("`", "")}` : "";
  };

  /** A schema, written much as a value of it would be. In a request, ? marks what may be left out. */
  function shape(schema, isAsked, indent = "") {
    const inner = (one, further = "") => shape(one, isAsked, indent + further);
    if (schema.$ref) return inner(named(schema));
    if (schema.anyOf) return schema.anyOf.filter((one) => !isAsked || one.type !== "null").map((one) => inner(one)).join(" | ");
    if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
    if (schema.prefixItems) return `[${schema.prefixItems.map((one) => inner(one)).join(", ")}]`;
    if (schema.items) return `[${inner(schema.items)}, …]`;
    if (schema.additionalProperties) return `{name: ${inner(schema.additionalProperties)}}`;
    if (!schema.properties) return schema.type ?? "anything";
    const line = ([name, one]) => `${indent}  ${name}${isAsked && !schema.required?.includes(name) ? "?" : ""}: ${inner(one, "  ")}${isAsked ? remark(one) : ""}\n`;
    return `{\n${Object.entries(schema.properties).map(line).join("")}${indent}}`;
  }

  /** A value that the schema takes, from this site where its name calls for that. */
  function example(schema, name) {
    const { examples, enum: choices, properties, required = [], type } = named(schema);
    const camera = site.cameras[0]?.id ?? "lobby";
    const own = { camera, seen_by: camera, time_s: Math.ceil(site.start_s), other: 2, cameras: { [camera]: { lines: { door: [[20, 90], [90, 90]] } } } };
    if (properties) return Object.fromEntries(required.map((key) => [key, example(properties[key], key)]));
    return examples?.[0] ?? choices?.[0] ?? own[name] ?? (type === "string" ? name.toUpperCase() : 1);
  }

  function curl({ method, path, parameters = [], requestBody, responses, security }) {
    const values = (place) => Object.fromEntries(parameters.filter((one) => one.required && one.in === place).map((one) => [one.name, example(one.schema, one.name)]));
    const filled = path.replace("/api/", "").replace(/{(\w+)}/g, (_, name) => encodeURIComponent(values("path")[name]));
    const json = requestBody?.content[JSON_TYPE];
    const body = json ? `-H 'Content-Type: ${JSON_TYPE}' -d ${quoted(JSON.stringify(example(json.schema)))}` : requestBody && "--data-binary @photo.jpg";
    const isStream = "text/event-stream" in (responses[200]?.content ?? {});
    return ["curl", isStream && "--no-buffer", method === "delete" && "-X DELETE", security && `-H ${BEARER}`, body, quoted(url(filled, values("query")))].filter(Boolean).join(" ");
  }

  function block(title, content, isAsked) {
    const [type, { schema }] = Object.entries(content ?? {})[0] ?? [null, {}];
    return type && [h("h3", null, `${title}, as ${type}`), type === JSON_TYPE && h("pre", null, shape(schema, isAsked))];
  }

  function route(one) {
    const { method, path, description = "", parameters = [], requestBody, responses } = one;
    const lines = parameters.map(({ name, required, schema }) => `${name}${required ? "" : "?"}: ${shape(schema, true)}${remark(schema)}`);
    const summary = h("summary", null, h("code", null, h("b", null, method.toUpperCase()), ` ${path}`), note(description.replaceAll("`", "")));
    const asked = lines.length > 0 && [h("h3", null, "Parameters"), h("pre", null, lines.join("\n"))];
    const parts = [asked, block("Body", requestBody?.content, true), block("Answer", responses[200]?.content)];
    return h("details", null, summary, h("div.stack", null, h("pre.example", null, curl(one)), parts));
  }

  const all = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, one]) => ({ method, path, ...one })));
  const access = components.securitySchemes
    ? ["Every request needs the token, in the header ", h("code", null, BEARER), "."]
    : ["This server asks for no token. One that was started with REID_PIPELINE_TOKEN needs the header ", h("code", null, BEARER), "."];
  const basics = [h("p", null, access), h("p", null, `A JSON body needs Content-Type: ${JSON_TYPE}. Times are UTC seconds. An error has a status from 400 to 499, and a detail that says what was wrong.`)];
  return h("div.stack", null, h("section.card.stack", null, basics), [...Map.groupBy(all, (one) => one.tags[0])].map(([tag, own]) => card(tag, null, own.map(route))));
}
