// The fields that narrow a view to a camera and a period. Their values live in the address.
import { go, link, site } from "./api.js";
import { field, h, select } from "./dom.js";
import { isDated, moment, parseMoment } from "./time.js";

export function periodFields(path, params) {
  return [["From", "from_s", site.start_s], ["To", "to_s", site.end_s]].map(([label, name, bound]) => {
    const value = params[name] && moment(Number(params[name]));
    const kind = isDated()
      ? { type: "datetime-local", value: value?.slice(0, 16) }
      : { value, placeholder: moment(bound ?? 0), pattern: "\\d+(:\\d\\d){0,2}", title: "Such as 1:30", size: 6 };
    const input = h("input", kind);
    // Not on every change: a date field reports one for each digit that is typed.
    const apply = () => {
      const isEdited = input.value.replace("T", " ") !== (kind.value ?? "");
      if (isEdited && input.reportValidity()) go(link(path, { ...params, [name]: input.value && parseMoment(input.value) }));
    };
    input.addEventListener("blur", apply);
    input.addEventListener("keydown", (event) => event.key === "Enter" && apply());
    return field(label, input);
  });
}

export function filters(path, params, ...more) {
  const options = [["", "All"], ...site.cameras.map(({ id }) => [id, id])];
  const cameras = select(options, params.camera, (camera) => go(link(path, { ...params, camera })));
  return h("div.tools", null, field("Camera", cameras), periodFields(path, params), more);
}
