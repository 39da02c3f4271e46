/** Only the impossible reads 0%, and only the certain 100%. Samples can show neither. */
export function percent(chance, isEstimate = false) {
  if (chance === undefined) return "";
  if (!isEstimate && (chance === 0 || chance === 1)) return `${chance * 100}%`;
  return (isEstimate ? "≈" : "") + (chance < 0.001 ? "<0.1%" : chance > 0.999 ? ">99.9%" : `${(chance * 100).toFixed(1)}%`);
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
