// A scene on which a mouse, a finger or the keyboard draws one box.

import { appendElement, clamp } from "./dom.js";
import { drawLayer } from "./marks.js";
import { KEY_DIRECTIONS } from "./panel.js";
import { ScenePanel } from "./scene.js";

const MIN_SIDE_PIXELS = 12;
const KEY_STEP_FRACTION = 1 / 25;
const KEY_HELP = "Arrow keys move the box, Shift with them resizes it, and Enter applies it.";
const BOX_STYLE = { kind: "Boxes", colour: "#ffe14d", line_width: 2, fill_opacity: 0, opacity: 1, halo: true };

export class BoxPanel extends ScenePanel {
  /** The box that is being edited, or that the server has not yet returned. */
  draft = null;

  get box() {
    return this.draft ?? this.data.box;
  }

  setData(data, isPickable) {
    if (data.signature !== this.data?.signature) this.draft = null;
    super.setData(data, isPickable);
    Object.assign(this.stage, { role: "application", tabIndex: 0, ariaDescription: KEY_HELP });
    this.stage.classList.add("box-selector");
    this.overlayCanvas ??= appendElement(this.stage, "canvas");
  }

  repaintOverlay() {
    if (!this.paintedSignature) return;
    const context = this.resetContext(this.overlayCanvas);
    const { x, y, scale } = this.view;
    const [x0, y0, x1, y1] = this.box;
    const outside = new Path2D();
    outside.roundRect(x, y, this.data.width * scale, this.data.height * scale, 5);
    outside.rect(x + x0 * scale, y + y0 * scale, (x1 - x0) * scale, (y1 - y0) * scale);
    context.fillStyle = "rgb(8 10 14 / 0.35)";
    context.fill(outside, "evenodd");
    drawLayer(context, { ...BOX_STYLE, x0, y0, x1, y1 }, this.view, this.board.theme);
  }

  setDraft(box, message = "") {
    this.draft = box;
    this.tooltip.textContent = message;
    this.repaintOverlay();
  }

  /** Reports the draft, or discards it if it is so small that it was a click. */
  applyDraft() {
    if (!this.draft) return;
    const [left, top, right, bottom] = this.draft;
    const isLargeEnough = Math.min(right - left, bottom - top) * this.view.scale >= MIN_SIDE_PIXELS - 0.01;
    this.setDraft(isLargeEnough ? this.draft : null);
    if (isLargeEnough) this.board.reportBox(this.draft);
  }

  getScenePoint({ clientX, clientY }) {
    const { left, top } = this.stage.getBoundingClientRect();
    const { x, y, scale } = this.view;
    const { width, height } = this.data;
    return [clamp((clientX - left - x) / scale, 0, width), clamp((clientY - top - y) / scale, 0, height)];
  }

  /** Returns the box after one key press: moved, or with its bottom right corner moved. */
  stepBox(direction, isResizing) {
    const box = [...this.box];
    const size = [this.data.width, this.data.height];
    const minSide = MIN_SIDE_PIXELS / this.view.scale;
    direction.forEach((sign, axis) => {
      const minOffset = isResizing ? Math.min(box[axis] + minSide - box[axis + 2], 0) : -box[axis];
      const offset = clamp(sign * KEY_STEP_FRACTION * Math.max(...size), minOffset, size[axis] - box[axis + 2]);
      box[axis + 2] += offset;
      if (!isResizing) box[axis] += offset;
    });
    return box;
  }

  addListeners() {
    const { stage } = this;
    let anchor = null;
    stage.onpointerdown = (event) => {
      if (event.button || !event.isPrimary || !this.view) return;
      anchor = this.getScenePoint(event);
      stage.setPointerCapture(event.pointerId);
    };
    stage.onpointermove = (event) => {
      if (!anchor || !event.isPrimary) return;
      const point = this.getScenePoint(event);
      const getCorner = (select) => point.map((value, axis) => select(value, anchor[axis]));
      this.setDraft([...getCorner(Math.min), ...getCorner(Math.max)]);
    };
    stage.onpointerup = (event) => {
      if (!anchor || !event.isPrimary) return;
      anchor = null;
      this.applyDraft();
    };
    const cancelDraft = () => {
      anchor = null;
      this.setDraft(null);
    };
    stage.onpointercancel = stage.onblur = cancelDraft;
    stage.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !this.view) return;
      const direction = KEY_DIRECTIONS[event.key];
      if (direction) this.setDraft(this.stepBox(direction, event.shiftKey), "Shift resizes, Enter applies");
      else if (event.key === "Enter" || event.key === " ") this.applyDraft();
      else if (event.key === "Escape") cancelDraft();
      else return;
      event.preventDefault();
    };
  }
}
