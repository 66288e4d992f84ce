/**
 * Compares a screenshot with a design, which is scaled to its width. It gives the share of pixels that
 * differ, and the screenshot with those marked.
 * @param {string} screenshot A data URL.
 * @param {string} design Another.
 * @returns {Promise<[number, string]>}
 */
async (screenshot, design) => {
  /** Of 255. Less is smoothing or compression. */
  const TOLERANCE = 24;
  const [seen, wanted] = await Promise.all([screenshot, design].map(async (src) => {
    const image = Object.assign(new Image(), { src });
    await image.decode();
    return image;
  }));
  const { width, height } = seen;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const [ours, theirs] = [seen, wanted].map((image) => {
    context.fillStyle = "white";
    context.fillRect(0, 0, width, height);
    context.drawImage(image, 0, 0, width, (image.height * width) / image.width);
    return context.getImageData(0, 0, width, height);
  });
  const [one, other] = [ours.data, theirs.data];
  let count = 0;
  for (let at = 0; at < one.length; at += 4) {
    const differs = Math.max(Math.abs(one[at] - other[at]), Math.abs(one[at + 1] - other[at + 1]), Math.abs(one[at + 2] - other[at + 2])) > TOLERANCE;
    const pale = 192 + (one[at] + one[at + 1] + one[at + 2]) / 12;
    count += differs;
    one[at] = differs ? 220 : pale;
    one[at + 1] = one[at + 2] = differs ? 0 : pale;
  }
  context.putImageData(ours, 0, 0);
  return [count / (width * height), canvas.toDataURL().split(",")[1]];
}
