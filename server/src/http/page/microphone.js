// Passes the microphone's samples from the audio thread to the page, about 40 ms at a time.
const BATCH = 2048;

registerProcessor("microphone", class extends AudioWorkletProcessor {
  samples = [];

  process([[channel]]) {
    this.samples.push(...(channel ?? []));
    if (this.samples.length >= BATCH) this.port.postMessage(Float32Array.from(this.samples.splice(0)));
    return true;
  }
});
