// Opens a camera or a screen, and says in plain words why it cannot.

const INSECURE = "Browsers allow the camera and screen sharing only on localhost or over HTTPS. A file works anywhere.";
const CAMERA_TROUBLE = {
  NotAllowedError: "The camera was refused. Allow it in this site's settings, beside the address bar, and try again.",
  NotFoundError: "No camera was found. Connect one, or open a file instead.",
  NotReadableError: "The camera is busy. Close the other program that uses it, and try again.",
};

export async function openCamera() {
  if (!navigator.mediaDevices) throw new Error(INSECURE);
  const video = { facingMode: "user", width: 640, height: 480, frameRate: 30 };
  return navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
    throw new Error(CAMERA_TROUBLE[error.name] ?? `The camera could not be started: ${error.message}`);
  });
}

export async function openScreen() {
  if (!navigator.mediaDevices) throw new Error(INSECURE);
  return navigator.mediaDevices.getDisplayMedia({ video: { frameRate: 30 } }).catch(() => {
    throw new Error("Nothing was shared. Press Share screen again, and choose a window or a tab.");
  });
}
