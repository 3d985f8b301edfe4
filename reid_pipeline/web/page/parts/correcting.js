// Making corrections, and taking them back.
import { useState } from "../vendor/hooks.js";
import { go, link } from "./address.js";
import { call, get, refresh, useAnswer } from "./api.js";
import { button, dialog, field, h, note, toast } from "./dom.js";
import { dropPhotos } from "./photos.js";
import { personCard, thumbnail } from "./portraits.js";
import { brief, middle, span } from "./time.js";

export async function undo({ name }) {
  await call("DELETE", `corrections/${encodeURIComponent(name)}`);
  toast("Undone.");
  refresh();
}

async function correct(kind, seen, body, outcome) {
  const correction = await call("POST", `corrections/${kind}`, { seen }, body);
  toast(outcome(correction), button("Undo", () => undo(correction)));
  refresh();
}

export function StaleVideos() {
  const names = useAnswer(() => get("videos/stale"), []).answer ?? [];
  const remedy = ["To draw the new ids, repeat the run's command with ", h("code", null, "--video"), "."];
  return names.length > 0 && h("p.notice", { role: "status" }, `The annotated video is out of date: ${names.join(", ")}. `, remedy);
}

export const tagStaff = ({ identity, seen }) => correct("staff", seen, { identity }, () => `Person ${identity} is left out of the counts.`);

function OtherPerson({ matches }) {
  const [other, setOther] = useState("");
  const cards = matches.map((match) => {
    const attributes = { type: "button", "aria-pressed": match.identity === Number(other), onclick: () => setOther(String(match.identity)) };
    return personCard(match, attributes, match.similarity.toFixed(2), match.camera, brief(match.start_s));
  });
  return [
    note(cards.length ? "These look most alike. The older id survives." : "The older id survives."),
    cards.length > 0 && h("div.people.few", null, cards),
    field("Id", h("input", { name: "other", type: "number", min: 1, required: true, value: other, oninput: ({ target }) => setOther(target.value) })),
    h("label.field", null, h("input", { name: "anyway", type: "checkbox" }), h("span", null, "Even if one camera shows both at once")),
  ];
}

export async function askMerge({ identity, seen }) {
  const matches = await get("search/person", { identity, limit: 4 }).catch(() => []);
  const outcome = (made) => `Person ${made.previous} is now person ${made.identity}.`;
  const merge = ({ other, anyway }) => correct("merge", seen, { identity, other: Number(other), anyway: Boolean(anyway) }, outcome);
  dialog(`Who else is person ${identity}?`, h(OtherPerson, { matches }), "Merge", merge);
}

export function askSplit({ identity, seen }, camera, sighting) {
  const { startup, track, start_s, end_s, clip } = sighting;
  const body = { camera, startup, track, time_s: middle(sighting) };
  const content = h("div.beside", null, thumbnail(clip), note(`The sighting in ${camera}, ${span(start_s, end_s)}, gets an id of its own.`));
  const outcome = (made) => ["That sighting is now ", h("a", { href: link(`people/${made.identity}`) }, `person ${made.identity}`)];
  dialog(`Not person ${identity}?`, content, "Split off", () => correct("split", seen, body, outcome));
}

export function askForget({ identity, seen, clip }) {
  const warning = note("Their embeddings, thumbnails and rows are erased, with any annotated video that shows them. This cannot be undone. Your own recordings stay as they are.");
  const forget = async () => {
    const { deleted_videos } = await call("DELETE", `people/${identity}`, { seen });
    dropPhotos(); // one of them may be how this person was found
    toast(`Person ${identity} is forgotten.`, deleted_videos.length > 0 && ` Deleted: ${deleted_videos.join(", ")}.`);
    go(link("people"));
  };
  dialog(`Forget person ${identity}?`, h("div.beside", null, thumbnail(clip), warning), "Forget for good", forget, "danger");
}
