// The base class of panels: the DOM, two stacked canvases, zooming, and pointer and keyboard input.

import { appendElement } from "./dom.js";

export const KEY_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_ZOOM_FACTORS = { "+": 2, "=": 2, "-": 0.5, 0: 0 };
const DRAG_THRESHOLD_PIXELS = 5;

/**
 * A subclass implements targetCount, getNaturalHeight, paintContent, paintOverlay, findTargetAt,
 * findNextTarget and formatTooltip. A zoomable one adds getZoomAnchor, zoomView and panView.
 */
export class Panel {
  /** The index of the target under the pointer, or of the one that the arrow keys have reached. */
  cursor = null;
  /** Maps the targets that are linked to another panel's cursor to weights from 0 to 1. */
  highlights = null;

  constructor(board, index) {
    Object.assign(this, { board, index });
    this.heading = appendElement(board.element, "div", "heading");
    this.element = appendElement(board.element, "div", "panel");
    this.title = appendElement(this.element, "div", "title");
    const frame = appendElement(this.element, "div", "frame");
    this.stage = appendElement(frame, "div", "stage");
    this.contentCanvas = appendElement(this.stage, "canvas");
    this.tooltip = appendElement(frame, "div", "tip", { ariaLive: "polite" });
    this.toolbar = appendElement(frame, "div", "tools");
    this.caption = appendElement(this.element, "div", "caption");
    this.addListeners();
  }

  setData(data, isPickable) {
    this.data = data;
    this.isPickable = isPickable;
    const isInteractive = data.kind === "Bars" || Boolean(data.targets) || data.zoomable;
    this.isButton = isPickable && !isInteractive;
    const accessibleName = data.description || [data.title, data.caption].filter(Boolean).join(": ");
    this.stage.role = isInteractive ? "application" : isPickable ? "button" : "img";
    this.stage.ariaLabel = accessibleName || `Picture ${this.index + 1}`;
    this.stage.ariaDescription = isInteractive ? "Arrow keys move, Enter picks, + and - zoom." : null;
    this.stage.ariaCurrent = data.selected ? "true" : null;
    if (isInteractive || isPickable) this.stage.tabIndex = 0;
    else this.stage.removeAttribute("tabindex");
    this.title.textContent = data.title;
    this.heading.textContent = data.heading;
    for (const element of [this.title, this.heading]) {
      element.style.setProperty("--dot", data.colour);
      element.classList.toggle("dotted", Boolean(data.colour));
    }
    this.caption.textContent = this.caption.title = data.caption;
    if (isInteractive) this.overlayCanvas ??= appendElement(this.stage, "canvas");
    if (data.zoomable && !this.toolbar.children.length) this.addZoomButtons();
    this.toolbar.hidden = !data.zoomable;
    if (this.cursor >= this.targetCount) this.cursor = null;
  }

  removeElements() {
    this.heading.remove();
    this.element.remove();
  }

  addZoomButtons() {
    for (const [textContent, ariaLabel, factor] of [["+", "Zoom in", 2], ["−", "Zoom out", 0.5]]) {
      const onclick = () => this.zoomView(factor, ...this.getZoomAnchor());
      appendElement(this.toolbar, "button", "", { textContent, ariaLabel, onclick });
    }
  }

  /** Paints if the data, the size or the theme has changed, or if `isForced`. */
  repaintContent(isForced = false) {
    const { theme } = this.board;
    const signature = [this.data.signature, this.width, this.height, theme.signature].join();
    if (!this.width || (signature === this.paintedSignature && !isForced)) return;
    this.paintedSignature = signature;
    this.paintContent(this.resetContext(this.contentCanvas), theme);
    this.repaintOverlay();
  }

  repaintOverlay() {
    if (!this.overlayCanvas || !this.paintedSignature) return;
    const isEmpty = this.cursor === null && !this.highlights;
    this.overlayCanvas.hidden = isEmpty;
    if (!isEmpty) this.paintOverlay(this.resetContext(this.overlayCanvas), this.board.theme);
    this.tooltip.textContent = this.cursor === null ? "" : this.formatTooltip(this.cursor);
  }

  /** Resizes and clears `canvas`, and returns its context in CSS pixels. */
  resetContext(canvas) {
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
  }

  moveCursor(target) {
    if (target === this.cursor) return;
    this.cursor = target;
    this.board.updateHighlights(this);
  }

  reportPick() {
    if (this.isButton) this.board.reportPick(this.index, null);
    else if (this.isPickable && this.cursor !== null) this.board.reportPick(this.index, this.cursor);
  }

  addListeners() {
    const { stage } = this;
    let pointer = null;
    stage.onpointerdown = (event) => (pointer = { x: event.clientX, y: event.clientY });
    stage.onpointermove = (event) => {
      if (!event.buttons || !pointer || !this.data.zoomable) {
        return this.moveCursor(this.findTargetAt(event.offsetX, event.offsetY));
      }
      const [dx, dy] = [event.clientX - pointer.x, event.clientY - pointer.y];
      if (!pointer.isDragging && Math.hypot(dx, dy) < DRAG_THRESHOLD_PIXELS) return;
      stage.setPointerCapture(event.pointerId);
      pointer = { x: event.clientX, y: event.clientY, isDragging: true };
      this.panView(dx, dy);
    };
    stage.onclick = (event) => {
      if (pointer?.isDragging) return;
      this.moveCursor(this.findTargetAt(event.offsetX, event.offsetY));
      this.reportPick();
    };
    stage.onpointerleave = (event) => event.pointerType === "touch" || this.moveCursor(null);
    stage.onblur = () => this.moveCursor(null);
    // Without Ctrl, the wheel scrolls the page. Browsers report a pinch as a wheel event with Ctrl.
    stage.onwheel = (event) => {
      if (!this.data.zoomable || !event.ctrlKey) return;
      event.preventDefault();
      this.zoomView(2 ** (-event.deltaY / 200), event.offsetX, event.offsetY);
    };
    stage.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const [direction, zoomFactor] = [KEY_DIRECTIONS[event.key], KEY_ZOOM_FACTORS[event.key]];
      if (event.key === "Enter" || event.key === " ") this.reportPick();
      else if (direction && this.isButton) this.board.focusNeighbour(this, direction);
      else if (direction) this.moveCursor(this.findNextTarget(direction, event.shiftKey));
      else if (zoomFactor !== undefined && this.data.zoomable) this.zoomView(zoomFactor, ...this.getZoomAnchor());
      else return;
      event.preventDefault();
    };
  }
}
