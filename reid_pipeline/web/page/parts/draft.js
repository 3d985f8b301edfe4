// What has been drawn and clicked so far, for all cameras. The address holds it as JSON, by the camera's id.
import { useMemo } from "../vendor/hooks.js";
import { address, amend } from "./address.js";
import { call, ofCamera, site, useAnswer } from "./api.js";
import { button, field, h, note, problem, select } from "./dom.js";
import { dropZone, kept } from "./photos.js";
import { SitePlayer } from "./player.js";
import { getView } from "./screen.js";

export const FEWEST_PAIRS = 4;
const LIVE_MS = 1000;
const SAME_SHAPE = 0.02; // by which share two pictures' ratios may differ

export const readDraft = () => JSON.parse(address().params.draft ?? "{}");

export function amendDraft(camera, values) {
  const draft = readDraft();
  amend({ draft: JSON.stringify({ ...draft, [camera]: { ...draft[camera], ...values } }) });
}

export const pairsOf = ({ points = [], matches = [] } = {}) => Math.min(points.length, matches.length);

/** `unsaved` has the homographies that other cameras were given in the draft. */
export function fit(camera, own, unsaved) {
  const body = { points: own.points.slice(0, pairsOf(own)), matches: own.matches.slice(0, pairsOf(own)), other: own.other, unsaved };
  return call("POST", ofCamera(camera, "calibration"), {}, body);
}

/** Returns the homography of each camera whose points give one. A camera is fitted after the one that it leans on. */
export async function fitAll(draft) {
  const [unsaved, waiting] = [{}, new Set(Object.keys(draft).filter((camera) => pairsOf(draft[camera]) >= FEWEST_PAIRS))];
  async function fitOne(camera) {
    if (!waiting.delete(camera)) return;
    await fitOne(draft[camera].other);
    await fit(camera, draft[camera], unsaved).then(({ homography }) => (unsaved[camera] = homography), () => {});
  }
  for (const camera of waiting) await fitOne(camera);
  return unsaved;
}

export function cameraField(camera) {
  return field("Camera", select(site.cameras.map(({ id }) => [id, id]), camera, (id) => amend({ camera: id, time_s: null, corners: null })));
}

/** Returns a camera's view to click on, and the controls to put under it. A still of the user's can stand in for its picture. */
export function useBackdrop(camera, params) {
  const health = useAnswer(() => (camera && !site.live ? call("GET", "cameras") : []), [!camera]).answer;
  const begins_s = site.live ? undefined : (health?.find((own) => own.camera === camera)?.start_s ?? site.start_s ?? undefined);
  const time_s = params.time_s ? Number(params.time_s) : begins_s;
  const { answer, error } = useAnswer(() => camera && getView(camera, time_s), [camera, time_s], site.live && !params.time_s && LIVE_MS);
  const key = readDraft()[camera]?.still;
  const still = useMemo(() => kept(key), [key]);
  if (!answer || answer.camera !== camera) return { controls: error && problem(error.message) };

  const { width, height } = answer.width ? answer : (still ?? answer);
  const isMisshapen = still && Math.abs((still.width * height) / (still.height * width) - 1) > SAME_SHAPE;
  const picture = still && !isMisshapen ? still.picture : answer.picture;
  const view = { ...answer, width, height, picture, figures: picture ? [] : answer.figures };
  const seek = (to_s) => amend({ time_s: to_s?.toFixed(2) });
  const controls = h(
    "div.stack.under",
    null,
    picture && picture === still?.picture
      ? h("div.tools", null, note(`Your still, as ${width} by ${height} pixels.`), button("Remove", () => amendDraft(camera, { still: undefined }), "quiet"))
      : h(SitePlayer, { views: [answer], time_s, seek }),
    isMisshapen && problem(`Your still is ${still.width} by ${still.height}, and the camera ${width} by ${height}. Choose its whole picture.`),
    !picture && dropZone(`Choose a still of ${camera}`, "It stands in for the missing picture.", (chosen) => amendDraft(camera, { still: chosen })),
  );
  return { view, area: width && [0, 0, width, height], controls };
}
