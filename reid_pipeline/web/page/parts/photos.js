// Pictures that the user chose. The tab keeps them until it is closed, and the address names them by a key.
import { call } from "./api.js";
import { h } from "./dom.js";

const MAX_BYTES = 20e6;
const PREFIX = "photo ";

/** Returns the key of a copy that the server has made, which any browser can show. */
async function keep(file) {
  if (file.size > MAX_BYTES) throw new Error("This picture is too large. Scale it down to under 20 MB.");
  const [key, photo] = [String(Date.now()), JSON.stringify(await call("POST", "page/preview", {}, file))];
  for (const oldest of [...keptNames(), null]) {
    try {
      sessionStorage.setItem(PREFIX + key, photo);
      return key;
    } catch (error) {
      if (oldest === null) throw error;
      sessionStorage.removeItem(oldest); // the storage is full
    }
  }
}

const keptNames = () => Object.keys(sessionStorage).filter((name) => name.startsWith(PREFIX)).sort();

/** Returns its `picture` as a data URL, with the original's `width` and `height`, or null if this tab lacks it. */
export const kept = (key) => JSON.parse(sessionStorage.getItem(PREFIX + key));
export const dropPhotos = () => keptNames().forEach((name) => sessionStorage.removeItem(name));
export const asFile = ({ picture }) => new Blob([Uint8Array.from(atob(picture.split(",")[1]), (sign) => sign.charCodeAt(0))]);

export function dropZone(title, remark, use) {
  const onchange = async ({ target }) => {
    const [file] = target.files;
    target.value = ""; // or choosing the same file again would do nothing
    if (file) use(await keep(file));
  };
  return h("label.drop", null, h("input", { type: "file", accept: "image/*,.tif,.tiff", onchange }), h("b", null, title), h("small", null, remark));
}
