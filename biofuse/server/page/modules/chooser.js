// The place to drop or choose files.

import { takePhoto } from "./camera.js";
import { button, h, Status } from "./dom.js";

/** It calls `take(files)`, or `take([photo], "face")` for the camera. */
export function chooser(text, take, { multiple = true, camera = true } = {}) {
  const status = new Status();
  const input = h("input", { type: "file", multiple });
  const zone = h("label.drop", input, h("span", text));
  const give = (files, trait) => {
    status.say("");
    if (input.matches(":disabled"))
      return status.say(
        "No file can be added now. Wait for the answer, and press Next person.",
        "bad",
      );
    if (files.length > 1 && !multiple) status.say("Give one file at a time here.", "bad");
    else if (files.length) take(files, trait);
  };
  input.onchange = () => {
    give([...input.files]);
    // Otherwise the same file could not be chosen twice in a row.
    input.value = "";
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    give([...event.dataTransfer.files]);
  };
  const photograph = () =>
    status.run("Starting the camera…", async () => {
      const photo = await takePhoto();
      if (photo) give([photo], "face");
    });
  return h(
    "div",
    h("div.chooser", zone, camera && button("Take a photo", photograph)),
    status.element,
  );
}
