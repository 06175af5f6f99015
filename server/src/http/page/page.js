// A client of /v1/stream and /v1/calls. Whatever comes from the server is only ever set as text.
const CHUNK_BYTES = 64 * 1024;
// A file is judged at once. Its updates are shown one by one, within a few seconds in all.
const STEP_MS = 250;
const REPLAY_MS = 4000;

const byId = (id) => document.getElementById(id);
const names = new Intl.DisplayNames(["en"], { type: "language" });
let stopCurrent = () => {};

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function nameOf(tag) {
  try {
    return `${names.of(tag)} (${tag})`;
  } catch {
    return tag;
  }
}

function verdict(track) {
  if (track.language) return nameOf(track.language);
  if (track.shed) return "Not judged";
  if (!track.is_decided) return "Listening…";
  return { no_speech: "No speech", unknown_language: "None of the candidates" }[track.outcome] ?? "Undecided";
}

function draw(call) {
  const tracks = [call, ...(call.other_channels ?? [])].sort((a, b) => a.channel - b.channel);
  tracks.forEach((track, index) => {
    const panel = byId("channels").children[index] ?? byId("channels").appendChild(element("div"));
    const heading = panel.firstChild ?? panel.appendChild(element("h3"));
    heading.textContent = (tracks.length > 1 ? `Channel ${track.channel}: ` : "") + verdict(track);
    while (panel.children.length > track.scores.length + 1) panel.lastChild.remove();
    track.scores.forEach((score, rank) => {
      const row = panel.children[rank + 1] ?? panel.appendChild(element("div", "", "score"));
      if (!row.firstChild) {
        row.append(element("span"), element("div", "", "bar"), element("span"));
        row.children[1].append(element("div"));
      }
      const percent = `${(100 * (score.probability_now ?? score.probability)).toFixed(1)}%`;
      row.firstChild.textContent = nameOf(score.language);
      row.children[1].firstChild.style.width = row.lastChild.textContent = percent;
    });
  });
  byId("status").textContent = call.shed ?? `${call.speech_seconds.toFixed(1)} s of speech${call.is_over ? "" : " so far"}`;
}

// Gives a socket that is open. `release` runs when it closes.
async function connect(options, release = () => {}) {
  stopCurrent();
  byId("channels").replaceChildren();
  byId("status").textContent = "Connecting…";
  const url = new URL("v1/stream", location.href.replace(/^http/, "ws"));
  url.search = new URLSearchParams({ mode: "track", languages: byId("languages").value, token: byId("key").value, ...options });
  const [socket, waiting] = [new WebSocket(url), []];
  const timer = setInterval(() => {
    const batch = waiting.splice(0, Math.ceil((waiting.length * STEP_MS) / REPLAY_MS));
    if (batch.length) draw(batch.at(-1));
  }, STEP_MS);
  stopCurrent = () => {
    clearInterval(timer);
    socket.close();
  };
  socket.onmessage = ({ data }) => waiting.push(JSON.parse(data).data);
  socket.onclose = release;
  await new Promise((resolve, reject) => {
    socket.onopen = resolve;
    socket.onerror = () => reject(new Error("The server cannot be reached, or refused the API key."));
  });
  return socket;
}

const stop = (socket) => socket.send(JSON.stringify({ type: "stop" }));

async function judge(file) {
  const socket = await connect({ name: file.name });
  for (let at = 0; at < file.size && socket.readyState === WebSocket.OPEN; at += CHUNK_BYTES) {
    socket.send(await file.slice(at, at + CHUNK_BYTES).arrayBuffer());
    while (socket.bufferedAmount > 16 * CHUNK_BYTES && socket.readyState === WebSocket.OPEN) {
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }
  stop(socket);
}

async function listen() {
  if (!navigator.mediaDevices) throw new Error("Browsers offer the microphone only on localhost or over HTTPS.");
  const [button, microphone] = [byId("microphone"), await navigator.mediaDevices.getUserMedia({ audio: true })];
  const context = new AudioContext();
  const release = () => {
    microphone.getTracks().forEach((track) => track.stop());
    if (context.state !== "closed") context.close();
    Object.assign(button, { textContent: "Use the microphone", onclick: reporting(listen) });
  };
  const socket = await connect({ encoding: "float32", rate: context.sampleRate }, release);
  await context.audioWorklet.addModule("microphone.js");
  const node = new AudioWorkletNode(context, "microphone", { numberOfOutputs: 0 });
  node.port.onmessage = ({ data }) => socket.readyState === WebSocket.OPEN && socket.send(data);
  context.createMediaStreamSource(microphone).connect(node);
  button.textContent = "Stop";
  button.onclick = () => {
    release();
    stop(socket);
  };
}

async function listCalls() {
  const key = byId("key").value;
  // Without `omit`, a refusal would bring up the browser's own password box.
  const response = await fetch("v1/calls", { credentials: "omit", headers: key ? { Authorization: `Bearer ${key}` } : {} });
  const { calls = [], open, error } = await response.json();
  if (response.status === 401) byId("key-field").hidden = false;
  byId("calls").replaceChildren(...calls.map((call) => {
    const row = element("tr");
    row.append(...[call.call_id, call.via, verdict(call), `${call.speech_seconds.toFixed(1)} s`].map((text) => element("td", text)));
    return row;
  }));
  byId("count").textContent = error ?? (open > calls.length ? `The newest ${calls.length} of ${open}.` : open ? "" : "None at the moment.");
}

function reporting(action) {
  return (...values) => action(...values).catch((error) => (byId("status").textContent = error.message));
}

byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  if (target.files[0]) reporting(judge)(target.files[0]);
  target.value = "";
};
byId("microphone").onclick = reporting(listen);
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type === "drop" && event.dataTransfer.files[0]) reporting(judge)(event.dataTransfer.files[0]);
  });
}
for (;;) {
  await listCalls().catch(() => (byId("count").textContent = "The server cannot be reached."));
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
