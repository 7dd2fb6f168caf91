// Names on the map. Those that come first keep their room.
import { towns } from "./data.js";
import { drawSymbol, TOWN_LOOK } from "./symbols.js";

const SCREEN_AREA_A_TOWN = 16000;

export class Labels {
  taken = [];

  constructor(pen, frame) {
    this.pen = pen;
    this.frame = frame;
  }

  reserve(left, top, radius) {
    this.taken.push({
      left: left - radius,
      right: left + radius,
      top: top - radius,
      bottom: top + radius,
    });
  }

  isFree(box) {
    return !this.taken.some(
      (other) =>
        box.left < other.right &&
        box.right > other.left &&
        box.top < other.bottom &&
        box.bottom > other.top,
    );
  }

  // Right of the point, or else left of it or below. Gives whether there was room.
  write(text, x, y, { gap = 6, font = "12px", colour = "#46525e", room = 3 }) {
    const { pen, frame } = this;
    if (!frame.holds(x, y, -8)) return false;
    pen.font = `${font} system-ui, sans-serif`;
    const { width } = pen.measureText(text);
    const beside = [x + gap, x - gap - width].map((left) => ({ left, middle: y }));
    for (const { left, middle } of [...beside, { left: x - width / 2, middle: y + gap + 5 }]) {
      const box = { left, right: left + width, top: middle - 7, bottom: middle + 7 };
      if (left < 0 || box.right > frame.width || !this.isFree(box)) continue;
      Object.assign(pen, {
        textBaseline: "middle",
        strokeStyle: "#ffffffdd",
        lineWidth: 3,
        fillStyle: colour,
      });
      pen.strokeText(text, left, middle);
      pen.fillText(text, left, middle);
      this.taken.push({
        left: left - room,
        right: box.right + room,
        top: box.top - room,
        bottom: box.bottom + room,
      });
      return true;
    }
    return false;
  }

  writeTowns() {
    const { pen, frame } = this;
    let left = Math.max(8, (frame.width * frame.height) / SCREEN_AREA_A_TOWN);
    let tries = 12 * left;
    for (let town = 0; town < towns.name.length && left > 0 && tries > 0; town++) {
      const [x, y] = [frame.left(towns.x[town]), frame.top(towns.y[town])];
      if (!frame.holds(x, y)) continue;
      tries--;
      if (!this.isFree({ left: x - 2, right: x + 2, top: y - 2, bottom: y + 2 })) continue;
      const font = towns.population[town] > 300_000 ? "600 12px" : "11.5px";
      if (!this.write(towns.name[town], x, y, { font, room: 14 })) continue;
      drawSymbol(pen, TOWN_LOOK, x, y, 2.2);
      left--;
    }
  }
}
