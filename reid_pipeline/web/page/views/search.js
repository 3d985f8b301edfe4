import { call, get, go, link } from "../parts/api.js";
import { card, empty, fill, h, heading, note, percent } from "../parts/dom.js";
import { filters } from "../parts/filters.js";
import { personCard, personLink, thumbnail } from "../parts/portraits.js";
import { brief, moment } from "../parts/time.js";

const MAX_PHOTO_BYTES = 20e6;
const SMALLEST_BOX_PX = 8;

/** It outlives a change of filter, but not a visit to another view. */
let photo = null;
addEventListener("hashchange", () => location.hash.startsWith("#/search") || choose(null));

function choose(file) {
  if (photo) URL.revokeObjectURL(photo.url);
  photo = file && { file, url: URL.createObjectURL(file) };
}

export async function search(params) {
  const { camera, from_s, to_s, like, seen_by, startup, track, time_s } = params;
  const only = { camera, from_s, to_s };
  const results = h("div");

  function use(file) {
    if (!file) return;
    if (file.size > MAX_PHOTO_BYTES) return fill(results, empty("This photo is too large", "Scale it down to under 20 MB."));
    choose(file);
    go(link("search", only));
  }

  function find(asking) {
    fill(results, empty("Searching…", photo ? "The first photo takes longer, while the model loads." : ""));
    asking.then(found, (error) => empty("The search failed", error.message)).then((content) => fill(results, content));
  }

  const byPhoto = () => find(call("POST", "search/photo", { ...only, box: photo.box }, photo.file));
  let query = null;
  if (like) {
    const { person } = await get(`people/${encodeURIComponent(like)}`);
    query = h("div.beside", null, thumbnail(person.clip), note("Others who look like ", personLink(person.identity)));
    find(get("search/person", { ...only, identity: like }));
  } else if (seen_by) {
    query = h("div.beside", null, thumbnail(Number(params.clip)), note(`The sighting in ${seen_by} at ${moment(Number(time_s))}`));
    find(get("search/sighting", { ...only, seen_by, startup, track, time_s }));
  } else if (photo) {
    query = [cropper(byPhoto), note("If it shows more than the person, drag a box around them.")];
    byPhoto();
  } else {
    fill(results, empty("Look for somebody", "Choose a photo, or open one of the ", h("a", { href: link("people") }, "people"), " and search by a sighting. Clothes are compared, not faces."));
  }
  return [heading("Search", filters("search", params)), h("div.search", null, card("Looking for", null, h("div.stack", null, query, dropZone(use))), results)];
}

function found(matches) {
  if (!matches.length) return empty("Nobody to compare with", "No one was seen there at that time.");
  const cards = matches.map((match) => {
    const href = link(`people/${match.identity}`, { camera: match.camera, time_s: ((match.start_s + match.end_s) / 2).toFixed(2) });
    return personCard(match, { href }, match.similarity.toFixed(2), match.camera, brief(match.start_s));
  });
  return h("div.stack", null, h("div.people", null, cards), note("Most alike first, from 1 down to −1. Somebody is always first, even if the person was never here."));
}

function dropZone(use) {
  const input = h("input", { type: "file", accept: "image/*", onchange: () => use(input.files[0]) });
  return h("label.drop", null, input, h("b", null, "Choose a photo"), h("small", null, "or drop one here. It is not stored."));
}

function cropper(changed) {
  const image = h("img", { src: photo.url, alt: "The photo", draggable: "false", onload: draw });
  const frame = h("div.box", { hidden: true });
  let anchor;

  function draw() {
    frame.hidden = !photo.box;
    if (!photo.box) return;
    const [[left, top, right, bottom], { naturalWidth: width, naturalHeight: height }] = [photo.box, image];
    Object.assign(frame.style, { left: percent(left, width), top: percent(top, height), width: percent(right - left, width), height: percent(bottom - top, height) });
  }

  function pixel({ clientX, clientY }) {
    const { left, top, width, height } = image.getBoundingClientRect();
    const scaled = (share, size) => Math.round(size * Math.min(Math.max(share, 0), 1));
    return [scaled((clientX - left) / width, image.naturalWidth), scaled((clientY - top) / height, image.naturalHeight)];
  }

  function drag(event) {
    const [x, y] = pixel(event);
    const isBox = Math.min(Math.abs(x - anchor[0]), Math.abs(y - anchor[1])) >= SMALLEST_BOX_PX;
    photo.box = isBox ? [Math.min(x, anchor[0]), Math.min(y, anchor[1]), Math.max(x, anchor[0]), Math.max(y, anchor[1])] : null;
    draw();
  }

  const element = h("div.cropper", null, image, frame);
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    anchor = pixel(event);
    drag(event);
  });
  element.addEventListener("pointermove", (event) => element.hasPointerCapture(event.pointerId) && drag(event));
  element.addEventListener("pointerup", changed);
  return element;
}
