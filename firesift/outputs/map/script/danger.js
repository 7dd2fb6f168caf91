// Fire danger by day.
import { data, limits, rowsOf, toY, unwrapped } from "./data.js";
import { state } from "./state.js";
import { plain } from "./words.js";

const cells = data.danger;
export const DANGER_COLOURS = data.dangerColours;
export const dangerDays = [...new Set(cells.date)].sort();
export const dangerName = (level) => plain(data.dangerClasses[level]);
export const dangerDay = () => (dangerDays.includes(state.danger) ? state.danger : dangerDays[0]);

export function dangerAt({ longitude, latitude }, day) {
  const half = limits.dangerDegrees / 2;
  const row = cells.date.findIndex(
    (date, cell) =>
      Math.abs(cells.latitude[cell] - latitude) <= half &&
      Math.abs(unwrapped(cells.longitude[cell]) - unwrapped(longitude)) <= half &&
      date === day,
  );
  return row < 0 ? null : dangerName(cells.level[row]);
}

export function drawDanger(pen, frame) {
  if (!state.danger) return;
  const half = limits.dangerDegrees / 2;
  pen.globalAlpha = 0.5;
  for (const cell of rowsOf(cells.date).filter((row) => cells.date[row] === state.danger)) {
    const [left, right] = [-half, half].map((side) =>
      Math.round(frame.left(cells.x[cell] + side / 360)),
    );
    const [top, bottom] = [half, -half].map((side) =>
      Math.round(frame.top(toY(cells.latitude[cell] + side))),
    );
    pen.fillStyle = DANGER_COLOURS[cells.level[cell]];
    pen.fillRect(left, top, right - left, bottom - top);
  }
  pen.globalAlpha = 1;
}
