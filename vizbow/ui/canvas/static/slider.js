// A range input that reports during a drag, with at most one request pending.

import { appendElement, PAINTED_EVENT, PREVIEW_EVENT } from "./dom.js";

// A value that changes no canvas causes no paint event, so the wait for one has a timeout.
const PAINT_TIMEOUT_MS = 300;
// Key presses are debounced: only the last of a sequence counts as a release.
const KEY_DEBOUNCE_MS = 450;

class Slider {
  constructor(parent) {
    const row = appendElement(parent, "div", "slider");
    this.label = appendElement(row, "span", "label", { ariaHidden: "true" });
    const track = appendElement(row, "div", "track");
    this.input = appendElement(track, "input", "", { type: "range" });
    this.marks = appendElement(track, "div", "marks");
    this.readout = appendElement(row, "span", "readout", { ariaHidden: "true" });
    this.input.oninput = () => this.handleInput();
    this.input.onpointerdown = () => void (this.isKeyboardInput = false);
    this.input.onkeydown = () => void (this.isKeyboardInput = true);
    this.input.onchange = () => this.scheduleRelease(this.isKeyboardInput ? KEY_DEBOUNCE_MS : 0);
    // A drag that ends at its initial value fires no change event.
    this.input.onpointerup = () => void (this.isDragging && this.scheduleRelease(0));
    this.handleResponse = () => {
      clearTimeout(this.pendingRequest);
      this.pendingRequest = null;
      if (this.isDragging && this.sentValue !== this.input.valueAsNumber) this.sendValue();
    };
    this.handlePainted = () => this.preview || this.handleResponse();
    addEventListener(PAINTED_EVENT, this.handlePainted);
  }

  setOptions({ name, label, value, low, high, step, unit, marks, readouts, preview }) {
    const decimalCount = Math.max(0, Math.ceil(-Math.log10(step)));
    Object.assign(this, { preview, readouts, storedValue: value, step, unit, decimalCount });
    Object.assign(this.input, { ariaLabel: name, min: low, max: high, step: "any" });
    this.label.textContent = label;
    if (!this.isDragging) this.setValue(value);
    // Recreating the buttons would drop the keyboard focus.
    if (String(marks) === this.marksKey) return;
    this.marksKey = String(marks);
    this.marks.replaceChildren();
    for (const [markValue, textContent] of marks) {
      const onclick = () => {
        this.setValue(markValue);
        this.scheduleRelease(0);
      };
      const ariaLabel = `${textContent}: ${label} = ${markValue}`;
      const button = appendElement(this.marks, "button", "", { textContent, ariaLabel, title: ariaLabel, onclick });
      button.style.left = `${(100 * (markValue - low)) / (high - low)}%`;
    }
  }

  /** A value from Python or from a mark need not be a multiple of `step`, and is not snapped. */
  setValue(value) {
    this.input.step = "any";
    this.input.value = value;
    this.setReadout(value, Number(value.toFixed(this.decimalCount + 1)));
    this.exactValue = value;
    this.input.step = this.step;
  }

  setReadout(value, number) {
    this.readout.textContent = this.readouts[value] ?? number + this.unit;
    this.input.ariaValueText = this.readouts[value] ?? null;
  }

  handleInput() {
    clearTimeout(this.releaseTimer);
    this.isDragging = true;
    this.exactValue = this.input.valueAsNumber;
    this.setReadout(this.exactValue, this.exactValue.toFixed(this.decimalCount));
    if (!this.pendingRequest) this.sendValue();
  }

  sendValue() {
    this.sentValue = this.input.valueAsNumber;
    if (this.preview) {
      this.pendingRequest = this.fetchPreview().finally(this.handleResponse);
    } else {
      this.pendingRequest = setTimeout(this.handleResponse, PAINT_TIMEOUT_MS);
      this.reportEvent("move", this.sentValue);
    }
  }

  async fetchPreview() {
    const url = `${this.preview.url}/${this.sentValue.toFixed(this.decimalCount)}`;
    const response = await fetch(new URL(url, document.baseURI));
    const payload = await response.bytes();
    if (response.ok && this.isDragging) this.dispatchPreview(payload);
  }

  /** Without a `payload`, the canvas reverts to the payload of the page's last rerun. */
  dispatchPreview(payload) {
    dispatchEvent(new CustomEvent(PREVIEW_EVENT, { detail: { canvasKey: this.preview.canvas_key, payload } }));
  }

  scheduleRelease(delayMs) {
    clearTimeout(this.releaseTimer);
    this.releaseTimer = setTimeout(() => {
      this.isDragging = false;
      if (this.preview && this.exactValue === this.storedValue) this.dispatchPreview();
      this.reportEvent("release", this.exactValue);
    }, delayMs);
  }
}

export default function renderSlider({ data, parentElement, setTriggerValue }) {
  const slider = (parentElement.slider ??= new Slider(parentElement));
  slider.reportEvent = setTriggerValue;
  slider.setOptions(JSON.parse(new TextDecoder().decode(data)));
  return () => parentElement.host.isConnected || removeEventListener(PAINTED_EVENT, slider.handlePainted);
}
