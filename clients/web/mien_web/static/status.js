// What the page says about itself: a word in the header, and notices under it.

export const $ = (id) => document.getElementById(id);

const troubles = new Map(); // by who reported them
const warnings = new Set();
let usual = ["Connecting", ""];

function show() {
  const trouble = troubles.get("key") ?? troubles.get("server") ?? troubles.get("work");
  const [text, tone] = trouble ? [trouble.text, "bad"] : usual;
  const notice = [trouble?.notice, ...warnings].filter(Boolean).join("\n");
  // A screen reader speaks every change, also one to the same words.
  if ($("status").textContent !== text) $("status").textContent = text;
  if ($("notice").textContent !== notice) Object.assign($("notice"), { textContent: notice, hidden: !notice });
  $("status").dataset.tone = tone;
}

export const status = {
  set(text, tone = "") {
    usual = [text, tone];
    show();
  },

  /** It stands in front of the status until it is called again without `text`. */
  trouble(source, text, notice) {
    if (text) troubles.set(source, { text, notice });
    else troubles.delete(source);
    show();
  },

  /** It stays until the user starts something else. */
  warn(notice) {
    warnings.add(notice);
    show();
  },

  clearWarnings() {
    warnings.clear();
    show();
  },
};
