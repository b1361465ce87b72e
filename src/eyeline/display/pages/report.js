"use strict";
// Users' text goes in through text nodes alone. Figures carry their own style, so that a saved one stands alone.
const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);
const INK = "#1c2128", SOFT = "#59636e", LINE = "#d8dde3", PALE = "#eef0f3";
const PEOPLE_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#8c8c00"];
const THING_COLOURS = ["#332288", "#ddcc77", "#882255", "#88ccaa", "#8c613c", "#aaaaee", "#117733", "#ffaabb"];
const MOST_SHOWN = 24, MOST_IN_MATRIX = 12, MOST_IN_DWELL = 14;
const edits = data.people.map(({ name }) => ({ name, kept: true }));
const video = find("video");
/** The `currentTime` of the video's first frame. Chromium keeps the file's timestamps, which need not start at 0. */
let mediaStart = 0;
let span = data.span, view;

function make(tag, attributes = {}, children = [], namespace = "http://www.w3.org/1999/xhtml") {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...[children].flat());
  return element;
}
const shape = (tag, attributes, children) => make(tag, attributes, children, "http://www.w3.org/2000/svg");
const cut = (text, most) => ([...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text);
const text = (x, y, words, anchor = "start", more = {}) =>
  shape("text", { x, y, "text-anchor": anchor, "dominant-baseline": "central", fill: INK, ...more }, words);
const box = (x, y, width, height, fill, tip) => shape("rect", { x, y, width, height, fill }, tip ? shape("title", {}, tip) : []);
const line = (x1, y1, x2, y2, stroke = LINE, more = {}) => shape("line", { x1, y1, x2, y2, stroke, ...more });
const sum = (values) => values.reduce((total, value) => total + value, 0);
const most = (values, least = 0) => values.reduce((best, value) => Math.max(best, value), least);
const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");
const lasting = (s) => (s < 100 ? `${s.toFixed(1)} s` : `${(s / 60).toFixed(1)} min`);
const length = (spans) => sum(spans.map(([start, end]) => end - start));

function clock(s, decimals = 0) {
  s = +Math.max(s, 0).toFixed(decimals);
  return `${Math.floor(s / 60)}:${(s % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

function ticks(low, high, count, steps) {
  const step = steps.find((step) => (high - low) / step <= count) ?? (high - low) / count;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function union(spans) {
  const joined = [];
  for (const [start, end] of spans.sort((one, other) => one[0] - other[0])) {
    if (joined.length && start <= joined.at(-1)[1]) joined.at(-1)[1] = Math.max(end, joined.at(-1)[1]);
    else joined.push([start, end]);
  }
  return joined;
}

function show(figure, width, height, parts) {
  const font = { "font-family": "Helvetica, Arial, sans-serif", "font-size": 13 };
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, ...font }, [box(0, 0, width, height, "#fff"), ...parts]);
  const button = make("button", {}, "Save as SVG");
  button.onclick = () => {
    const href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }));
    make("a", { href, download: `${figure.id || "heat"}.svg` }).click();
  };
  figure.replaceChildren(svg, button);
  return svg;
}

function legend(items, left, top, width) {
  let x = left, y = top;
  const parts = items.flatMap(({ name, colour }) => {
    const words = cut(name, 28), room = 34 + 6.6 * words.length;
    if (x + room > width) [x, y] = [left, y + 20];
    x += room;
    return [box(x - room, y - 6, 12, 12, colour), text(x - room + 17, y, words)];
  });
  return [parts, y + 14];
}

function fill(table, header, rows) {
  const row = (tag, cells) => make("tr", {}, cells.map((cell) => make(tag, {}, cell)));
  table.replaceChildren(row("th", header), ...rows.map((cells) => row("td", cells)));
}

/** The people and targets as the edits leave them, and everybody's spans of time. */
function gather() {
  const byName = new Map();
  const owners = data.people.map((part, index) => {
    const name = edits[index].name.trim() || part.name, key = name.toLowerCase();
    if (!edits[index].kept) return null;
    const colour = PEOPLE_COLOURS[index % PEOPLE_COLOURS.length];
    if (!byName.has(key)) {
      const hands = { name: `${name} hands`, colour: `${colour}77` };
      byName.set(key, { name, colour, hands, parts: [], looks: new Map(), closed: [], mutual: new Map() });
    }
    byName.get(key).parts.push(part);
    return byName.get(key);
  });
  const things = data.things.map((name, index) => ({
    name,
    colour: name === "camera" ? "#444c56" : THING_COLOURS[index % THING_COLOURS.length],
  }));
  const targets = data.targets.map(([kind, at]) => ({ thing: things[at], head: owners[at], hands: owners[at]?.hands })[kind]);
  const add = (spans, key, span) => (spans.get(key) ?? spans.set(key, []).get(key)).push(span);
  const together = { "mutual gaze": [], "joint attention": [] };
  for (const [kind, episodes] of Object.entries(data.episodes)) {
    for (const [who, what, whom, ...span] of episodes) {
      const person = owners[who], target = targets[what], other = owners[whom];
      if (!person || (what >= 0 && !target) || (whom >= 0 && !other) || [target, other].includes(person)) continue;
      if (kind === "look") add(person.looks, target, span);
      else (together[kind] ?? person.closed).push(span);
      if (kind === "mutual gaze") add(person.mutual, other, span), add(other.mutual, person, span);
    }
  }
  const everyone = [...byName.values()], dwell = new Map();
  for (const person of everyone) {
    person.present = union(person.parts.flatMap((part) => part.present));
    for (const [target, spans] of person.looks) {
      person.looks.set(target, union(spans));
      dwell.set(target, (dwell.get(target) ?? 0) + length(person.looks.get(target)));
    }
  }
  const longest = [...everyone].sort((one, other) => length(other.present) - length(one.present));
  const top = (count) => {
    const shown = new Set(longest.slice(0, count));
    return everyone.filter((person) => shown.has(person));
  };
  const looked = [...dwell.keys()].sort((one, other) => dwell.get(other) - dwell.get(one));
  return { everyone, people: top(MOST_SHOWN), few: top(MOST_IN_MATRIX), things, looked, dwell, together };
}

/** Returns why an edit would give one name to two people who are in view together, or undefined. */
function findConflict(index, edit) {
  const getKey = (at, { name }) => (name.trim() || data.people[at].name).toLowerCase();
  const person = data.people[index];
  for (const [otherIndex, other] of data.people.entries()) {
    const isNamesake = otherIndex !== index && getKey(otherIndex, edits[otherIndex]) === getKey(index, edit);
    if (!isNamesake || !edit.kept || !edits[otherIndex].kept) continue;
    const spans = [...person.present, ...other.present].sort((first, second) => first[0] - second[0]);
    const at = spans.findIndex(([start], spanIndex) => spanIndex && start < spans[spanIndex - 1][1] - data.interval / 2);
    if (at > 0) {
      const [from, to] = [spans[at][0], Math.min(spans[at - 1][1], spans[at][1])].map((s) => clock(s, 1));
      return `Tracks ${person.tracks.join(", ")} and ${other.tracks.join(", ")} cannot be one person: they are in view together from ${from} to ${to}.`;
    }
  }
}

function drawTimeline() {
  const width = 1000, left = 120, right = 984, [start, end] = span, parts = [];
  const x = (s) => left + ((right - left) * (Math.min(Math.max(s, start), end) - start)) / (end - start);
  // One path for each colour keeps an hour's thousands of looks quick.
  const bars = (spans, top, height, colour, tip) => {
    const inside = spans.filter(([from, to]) => to > start && from < end);
    const d = inside.map(([from, to]) => `M${x(from).toFixed(2)} ${top}H${x(to).toFixed(2)}v${height}H${x(from).toFixed(2)}z`);
    parts.push(shape("path", { d: d.join(""), fill: colour }, shape("title", {}, tip)));
  };
  let y = 6;
  for (const person of view.people) {
    parts.push(text(left - 10, y + 12, cut(person.name, 15), "end", { "font-weight": "bold" }));
    bars(person.present, y, 24, PALE, "in view");
    for (const [target, spans] of person.looks) bars(spans, y, 24, target.colour, `${person.name} → ${target.name}`);
    bars(person.closed, y + 25, 3, "#000", "eyes closed");
    y += 34;
  }
  for (const [name, spans] of view.everyone.length > 1 ? Object.entries(view.together) : []) {
    parts.push(text(left - 10, y + 6, name, "end", { fill: SOFT }));
    bars(union(spans), y, 12, SOFT, name);
    y += 20;
  }
  parts.push(line(left, y, right, y, SOFT));
  for (const s of ticks(start, end, 12, [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600])) {
    parts.push(line(x(s), y, x(s), y + 5, SOFT), text(x(s), y + 15, clock(s, end - start <= 6 ? 1 : 0), "middle", { fill: SOFT }));
  }
  const others = [{ name: "in view, no target", colour: PALE }, { name: "eyes closed (below)", colour: "#000" }];
  const [key, bottom] = legend([...view.looked.slice(0, MOST_SHOWN), ...others], left, y + 42, width);
  const brush = box(0, 0, 0, y, "#0072b233"), cursor = line(0, 0, 0, y, INK, { visibility: "hidden" });
  const svg = show(find("#timeline"), width, bottom, [...parts, ...key, brush, cursor]);

  const timeOf = (event) => {
    const { x: from, width: shown } = svg.getBoundingClientRect();
    const share = (((event.clientX - from) / shown) * width - left) / (right - left);
    return start + Math.min(Math.max(share, 0), 1) * (end - start);
  };
  let pressed = null;
  svg.onpointerdown = (event) => (pressed = timeOf(event));
  svg.onpointermove = (event) => {
    const [from, to] = [x(pressed ?? 0), x(timeOf(event))];
    brush.setAttribute("x", Math.min(from, to));
    brush.setAttribute("width", event.buttons && pressed !== null ? Math.abs(to - from) : 0);
  };
  svg.onpointerup = (event) => {
    const [from, to] = [pressed ?? timeOf(event), timeOf(event)].sort((one, other) => one - other);
    pressed = null;
    if (x(to) - x(from) > 6 && to - from > 0.3) (span = [from, to]), drawTimeline();
    else if (data.video) video.currentTime = mediaStart + Math.max(to - data.video.start_s, 0) * data.video.rate;
  };
  svg.ondblclick = () => ((span = data.span), drawTimeline());
  video.ontimeupdate = () => {
    cursor.setAttribute("transform", `translate(${x((video.currentTime - mediaStart) / data.video.rate + data.video.start_s)})`);
    cursor.setAttribute("visibility", "visible");
  };
}

function drawMatrix() {
  const people = view.few, left = 110, top = 44, cell = Math.min(380 / people.length, 95), high = Math.min(cell, 72);
  const share = (one, other) => length(one.looks.get(other) ?? []) / length(one.present);
  const largest = most(people.flatMap((one) => people.map((other) => share(one, other))), 0.05);
  const parts = [text(left + (cell * people.length) / 2, 10, "is looked at", "middle", { fill: SOFT })];
  parts.push(text(left - 8, top - 12, "looks", "end", { fill: SOFT }));
  people.forEach((one, row) => {
    const bold = { "font-weight": "bold" }, y = top + row * high;
    parts.push(text(left - 8, y + high / 2, cut(one.name, 13), "end", bold));
    parts.push(text(left + (row + 0.5) * cell, top - 12, cut(one.name, Math.floor(cell / 7.5)), "middle", bold));
    people.forEach((other, column) => {
      if (one === other) return;
      const strength = share(one, other) / largest, mutual = length(union(one.mutual.get(other) ?? []));
      const x = left + column * cell, ink = { fill: strength > 0.55 ? "#fff" : INK }, roomy = cell > 60;
      const colour = `rgb(${[238, 243, 248].map((pale, at) => Math.round(pale + strength * ([8, 69, 148][at] - pale)))})`;
      parts.push(box(x + 1, y + 1, cell - 2, high - 2, colour, `${one.name} → ${other.name}; mutual for ${lasting(mutual)}`));
      parts.push(text(x + cell / 2, y + high / 2 - 8 * roomy, percent(share(one, other), 1), "middle", ink));
      if (roomy) parts.push(text(x + cell / 2, y + high / 2 + 10, `(${lasting(mutual)})`, "middle", { ...ink, "font-size": 11 }));
    });
  });
  const bottom = top + people.length * high + 16;
  parts.push(text(left, bottom, "Share of the looker's time in view (and mutual gaze)", "start", { fill: SOFT, "font-size": 12 }));
  show(find("#matrix"), 500, bottom + 12, parts);
}

function drawPlan() {
  const rays = (person) => person.parts.flatMap((part) => part.rays), { cameras, outlines } = data.plan;
  const points = [...cameras, ...outlines.flat(), ...view.people.flatMap(rays)];
  const ends = (axis) => [-most(points.map((p) => -p[axis]), -Infinity) - 0.6, most(points.map((p) => p[axis]), -Infinity) + 0.6];
  const [[west, east], [south, north]] = [ends(0), ends(1)], scale = Math.min(450 / (east - west), 380 / (north - south));
  const x = (m) => 40 + (m - west) * scale, y = (m) => 6 + (north - m) * scale, parts = [], names = [];
  const steps = [0.5, 1, 2, 5, 10, 20, 50], count = (side) => (8 * side) / Math.max(east - west, north - south);
  for (const m of ticks(west, east, count(east - west), steps)) {
    parts.push(line(x(m), y(south), x(m), y(north), PALE), text(x(m), y(south) + 11, `${m}`, "middle", { fill: SOFT }));
  }
  for (const m of ticks(south, north, count(north - south), steps)) {
    parts.push(line(x(west), y(m), x(east), y(m), PALE), text(x(west) - 5, y(m), `${m}`, "end", { fill: SOFT }));
  }
  const halo = { stroke: "#fff", "stroke-width": 3, "paint-order": "stroke" };
  const tag = (at, words, down) => names.push(text(x(at[0]), y(at[1]) + down, cut(words, 18), "middle", halo));
  const middle = (some) => [0, 1].map((axis) => sum(some.map((point) => point[axis])) / some.length);
  outlines.forEach((outline, index) => {
    const { name, colour } = view.things[index], corners = [...outline, outline[0]].map(([u, v]) => `${x(u)},${y(v)}`);
    const stroke = { stroke: colour, "stroke-width": outline.length > 1 ? 4 : 10, "stroke-linecap": "round", "stroke-linejoin": "round" };
    parts.push(shape("polyline", { points: corners.slice(0, outline.length > 8 ? -1 : 99).join(" "), fill: "none", ...stroke }));
    tag([middle(outline)[0], -most(outline.map(([, v]) => -v), -Infinity)], name, 14);
  });
  for (const person of view.people.filter((person) => rays(person).length)) {
    for (const [u, v, du, dv] of rays(person)) {
      parts.push(line(x(u), y(v), x(u) + 42 * du, y(v) - 42 * dv, person.colour, { opacity: 0.16 }));
      parts.push(shape("circle", { cx: x(u), cy: y(v), r: 3, fill: person.colour, opacity: 0.3 }));
    }
    tag(middle(rays(person)), person.name, sum(rays(person).map((ray) => ray[3])) > 0 ? 24 : -24);
  }
  for (const at of cameras) parts.push(box(x(at[0]) - 6, y(at[1]) - 5, 12, 10, INK)), tag(at, "camera", 16);
  parts.push(text(40, y(south) + 30, "Eye positions in metres, and gaze", "start", { fill: SOFT, "font-size": 12 }));
  show(find("#plan"), 500, y(south) + 42, [...parts, ...names]);
}

function drawDwell() {
  const targets = view.looked.slice(0, MOST_IN_DWELL), left = 150, scale = 760 / (view.dwell.get(targets[0]) ?? 1), parts = [];
  targets.forEach((target, row) => {
    let x = left;
    parts.push(text(left - 10, 14 + 26 * row, cut(target.name, 20), "end"));
    for (const person of view.everyone.filter((person) => person.looks.has(target))) {
      const dwell = length(person.looks.get(target));
      parts.push(box(x, 5 + 26 * row, dwell * scale, 18, person.colour, `${person.name}: ${lasting(dwell)}`));
      x += dwell * scale;
    }
    parts.push(text(x + 6, 14 + 26 * row, lasting(view.dwell.get(target)), "start", { fill: SOFT }));
  });
  const [key, bottom] = legend(view.people, left, 26 * targets.length + 18, 1000);
  show(find("#dwell"), 1000, bottom, [...parts, ...key]);
  const cell = (spans) => (spans ? `${spans.length} × ${lasting(length(spans) / spans.length)}, from ${clock(spans[0][0], 1)}` : "–");
  const rows = targets.map((target) => [target.name, ...view.few.map((person) => cell(person.looks.get(target)))]);
  fill(find("#glances"), ["Glances × mean length, first look", ...view.few.map(({ name }) => cut(name, 20))], rows);
}

function heatPicture([columns, rows], counts) {
  const fine = 4, reach = 6 * fine, canvas = make("canvas", { width: columns * fine, height: rows * fine });
  const { width, height } = canvas, heat = new Float32Array(width * height), pen = canvas.getContext("2d");
  for (const [cell, count] of counts) {
    const u = ((cell % columns) + 0.5) * fine, v = (Math.floor(cell / columns) + 0.5) * fine;
    for (let y = Math.max(v - reach, 0); y < Math.min(v + reach, height); y++) {
      for (let x = Math.max(u - reach, 0); x < Math.min(u + reach, width); x++) {
        heat[y * width + x] += count * Math.exp((-5.5 * ((x - u) ** 2 + (y - v) ** 2)) / reach ** 2);
      }
    }
  }
  const ramp = [[250, 250, 250], [254, 217, 118], [253, 141, 60], [227, 26, 28], [103, 0, 31]];
  const picture = pen.createImageData(width, height), hottest = most(heat, 1e-9);
  heat.forEach((value, at) => {
    const place = 3.999 * Math.sqrt(value / hottest), [low, high] = ramp.slice(Math.floor(place));
    picture.data.set([...low.map((level, channel) => level + (place % 1) * (high[channel] - level)), 255], 4 * at);
  });
  pen.putImageData(picture, 0, 0);
  return canvas.toDataURL();
}

function drawHeat() {
  const chosen = view.everyone[find("#heat select").selectedIndex - 1], people = chosen ? [chosen] : view.everyone;
  const figures = data.flats.map(({ thing, size, resolution, cells }) => {
    const counts = new Map();
    for (const [cell, count] of people.flatMap(({ parts }) => parts.flatMap((part) => part.heat[thing]))) {
      counts.set(cell, (counts.get(cell) ?? 0) + count);
    }
    const scale = Math.min(498 / size[0], 300 / size[1]), frame = { x: 1, y: 24, width: size[0] * scale, height: size[1] * scale };
    const extent = resolution ? `${resolution.join(" × ")} px` : `${size.map((side) => side.toFixed(2)).join(" × ")} m`;
    const figure = make("figure");
    show(figure, 500, frame.height + 48, [
      text(1, 10, cut(data.things[thing], 50), "start", { "font-weight": "bold" }),
      shape("image", { ...frame, href: heatPicture(cells, counts), preserveAspectRatio: "none" }),
      shape("rect", { ...frame, fill: "none", stroke: SOFT }),
      text(1, frame.height + 37, `${extent}; ${sum([...counts.values()])} frames, near misses aside; darker is more`, "start", { fill: SOFT, "font-size": 12 }),
    ]);
    return figure;
  });
  find("#heat .pair").replaceChildren(...figures);
  find("#heat").hidden = !figures.length;
}

function drawQuality() {
  const rows = view.everyone.map(({ name, parts, present }) => {
    const total = (of) => sum(parts.map((part) => of(part) ?? 0)), frames = total((part) => part.rows);
    let seen = 0;
    const running = Array.from({ length: 91 }, (_, degrees) => (seen += total((part) => part.cones[degrees])));
    const cone = (share) => `${running.findIndex((count) => count >= share * seen)}°`;
    const shares = [0, 1, 2].map((cue) => (part) => part.cues[cue]).concat((part) => part.depth, (part) => part.hits);
    const inView = `${lasting(length(present))} (${percent(length(present), data.span[1] - data.span[0])})`;
    return [name, inView, ...shares.map((of) => percent(total(of), frames)), cone(0.5), cone(0.9)];
  });
  const header = ["Person", "In view", "Cue: eyes", "head", "body", "With depth", "With a target", "Cone: median", "9th decile"];
  fill(find("#quality"), header, rows);
}

function draw() {
  view = gather();
  const shown = view.everyone.length > MOST_SHOWN ? `; the figures show the ${MOST_SHOWN} who stay longest` : "";
  const people = view.everyone.length === 1 ? "1 person" : `${view.everyone.length} people`;
  find("#summary").textContent = `${people} over ${lasting(data.span[1] - data.span[0])}${shown}`;
  find("#heat select").replaceChildren(...["everybody", ...view.everyone.map(({ name }) => name)].map((name) => make("option", {}, name)));
  const quoted = (words) => `'${words.replaceAll("'", "'\\''")}'`;
  const options = data.people.flatMap(({ name, tracks }, index) => {
    const edit = edits[index], renamed = edit.name.trim() && edit.name !== name;
    return tracks.flatMap((track) => (!edit.kept ? `--drop ${track}` : renamed ? `--name ${quoted(`${track}=${edit.name}`)}` : []));
  });
  find("#options").hidden = !options.length;
  find("#options code:last-child").textContent = options.join(" ");
  for (const figure of [drawTimeline, drawMatrix, drawPlan, drawDwell, drawHeat, drawQuality]) figure();
}

document.title = find("h1").textContent = data.title;
find("#notes").append(...data.notes.map((note) => make("li", {}, note)));
find("#heat select").onchange = drawHeat;
if (data.video) {
  video.onloadeddata = () => {
    mediaStart = video.currentTime;
    video.hidden = find("#seeking").hidden = false;
  };
  video.src = data.video.url;
}
data.people.forEach(({ name, tracks, thumbnail }, index) => {
  const field = make("input", { type: "text", value: name, "aria-label": "Name", maxlength: 100 });
  const tick = make("input", { type: "checkbox", checked: "" });
  field.onchange = tick.onchange = () => {
    const edit = { name: field.value, kept: tick.checked }, conflict = findConflict(index, edit);
    find("#conflict").textContent = conflict ?? "";
    find("#conflict").hidden = !conflict;
    if (conflict) {
      field.value = edits[index].name;
      tick.checked = edits[index].kept;
      return;
    }
    edits[index] = edit;
    draw();
  };
  const picture = thumbnail ? [make("img", { src: `data:image/jpeg;base64,${thumbnail}`, alt: "" })] : [];
  const card = make("div", { class: "person" }, [...picture, field, make("label", {}, [tick, ` track ${tracks.join(", ")}`])]);
  card.style.borderTopColor = PEOPLE_COLOURS[index % PEOPLE_COLOURS.length];
  find("#people").append(card);
});
draw();
