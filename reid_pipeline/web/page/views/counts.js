import { get, site, url, useAnswer } from "../parts/api.js";
import { answered, h, heading } from "../parts/dom.js";
import { periodFields, periodProblem } from "../parts/filters.js";
import { useMemo } from "../vendor/hooks.js";

const DAY_S = 86400;

export function Counts({ params }) {
  // Weeks of results take a while to count, so a live site opens on its last day.
  const lastDay_s = useMemo(() => (site.live && site.end_s - site.start_s > DAY_S ? Math.floor(site.end_s - DAY_S) : undefined), []);
  const period = { from_s: params.from_s ?? (params.to_s || params.from ? undefined : lastDay_s), to_s: params.to_s };
  const refusal = periodProblem({ ...params, ...period });
  const charts = useAnswer(() => (refusal ? undefined : getCharts(period)), [period, !refusal]);

  // The files are of the period in the fields, even while the charts are on their way.
  const file = (name, selector, label) => h(`a.button.holds${selector}`, refusal ? { "aria-disabled": true } : { href: url(`counts/${name}`, period) }, label);
  const csv = (table) => file(`${table}.csv`, ".quiet.last", "CSV");
  const drawn = useMemo(() => charts.answer && [...charts.answer.children].map((element) => described(element, csv)), [charts.answer, JSON.stringify(period)]);
  return [heading("Counts", h("div.tools", null, periodFields({ ...params, ...period }), file("report.html", "", "Save report"))), refusal || answered(charts, () => drawn)];
}

/** The report's own charts. The server has escaped every name in them. */
const getCharts = async (period) => new DOMParser().parseFromString(await get("page/charts.html", period), "text/html").body;

/** Describes an element to Preact, which then keeps each CSV link from one period to the next. */
function described(node, csv) {
  if (!(node instanceof Element)) return node instanceof Text ? node.data : null;
  const attributes = Object.fromEntries([...node.attributes].map(({ name, value }) => [name, value]));
  const children = [...node.childNodes].map((child) => described(child, csv));
  return h(node.localName, attributes, children, node.dataset.table && csv(node.dataset.table));
}
