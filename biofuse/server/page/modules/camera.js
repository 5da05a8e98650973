// Taking a photo with the computer's camera.

import { button, h } from "./dom.js";

const FAILURES = {
  NotAllowedError: "The browser was not allowed to use the camera. Allow it, and try again.",
  NotFoundError: "No camera was found.",
  NotReadableError: "Another program is using the camera.",
};

/** Resolves to a JPEG file, or to null if the user cancels. */
export async function takePhoto() {
  if (!navigator.mediaDevices) {
    throw new Error("A browser gives its camera only to a page on https, or on this computer.");
  }
  const wanted = { video: { facingMode: "user", width: { ideal: 1280 } } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch((error) => {
    throw new Error(FAILURES[error.name] ?? `The camera did not start: ${error.message}`);
  });
  const video = h("video", { srcObject: stream, muted: true, playsInline: true });
  const dialog = h(
    "dialog",
    { "aria-label": "Camera" },
    h("p", "Look straight at the camera, with light on the face and nobody else in view."),
    video,
    h(
      "p.row",
      button("Take the photo", () => dialog.close("take"), "primary", { autofocus: true }),
      button("Cancel", () => dialog.close()),
    ),
  );
  try {
    document.body.append(dialog);
    await video.play();
    dialog.showModal();
    await new Promise((resolve) => dialog.addEventListener("close", resolve));
    if (dialog.returnValue !== "take") return null;
    const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    const jpeg = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
    return new File([jpeg], "camera.jpg", { type: "image/jpeg" });
  } finally {
    for (const track of stream.getTracks()) track.stop();
    dialog.remove();
  }
}
