/** A coordinate is a number, which stands for the decimal that it prints as, or a text such as "17/3". */
const greatestDivisor = (one, other) => (other ? greatestDivisor(other, one % other) : one < 0n ? -one : one);

function fractionOf(coordinate) {
  if (typeof coordinate === "string") return [...coordinate.split("/"), 1].map(BigInt);
  const [digits, exponent] = coordinate.toExponential().split("e");
  const power = Number(exponent) - (digits.split(".")[1]?.length ?? 0);
  return [BigInt(digits.replace(".", "")) * 10n ** BigInt(Math.max(power, 0)), 10n ** BigInt(Math.max(-power, 0))];
}

export function roughly(coordinate) {
  const [numerator, denominator = 1] = String(coordinate).split("/");
  return numerator / denominator;
}

/** `(one + other) / divisor`, exactly. */
export function exactSum(one, other, divisor = 1n) {
  const [[a, b], [c, d]] = [one, other].map(fractionOf);
  const [numerator, denominator] = [a * d + c * b, b * d * divisor];
  const common = greatestDivisor(numerator, denominator);
  const text = `${numerator / common}/${denominator / common}`;
  const [top, bottom] = fractionOf(roughly(text));
  return top * denominator === numerator * bottom ? roughly(text) : text;
}
