"use strict";
const { rounds, dotSeconds } = JSON.parse(document.getElementById("data").textContent);
const [dot, main, words, button] = ["#dot", "main", "p", "button"].map((selector) => document.querySelector(selector));
const tell = (what) => fetch(`${location.pathname}/${what}`, { method: "POST" });

function say(message, canGoOn) {
  dot.hidden = true;
  main.hidden = false;
  words.textContent = message;
  button.hidden = !canGoOn;
  button.focus();
}

/** Resolves to whether the page filled the screen throughout: only then is a dot's place known. */
async function showRound(number) {
  main.hidden = true;
  for (const [index, [across, down]] of rounds[number].entries()) {
    Object.assign(dot.style, { left: `${100 * across}%`, top: `${100 * down}%` });
    dot.hidden = false;
    dot.animate({ borderWidth: ["26px", "5px"] }, 1000 * dotSeconds);
    await tell(`dot/${number}/${index}`);
    await new Promise((done) => setTimeout(done, 1000 * dotSeconds));
    if (!document.fullscreenElement) break;
  }
  await tell("pause");
  return Boolean(document.fullscreenElement);
}

let round = 0;
button.onclick = async () => {
  try {
    await document.documentElement.requestFullscreen();
    if (!(await showRound(round))) return say("The page must fill the screen. Start this round again.", true);
    if (++round < rounds.length) return say("Move your head about a hand's width to one side, and go again.", true);
    await tell("done");
    await document.exitFullscreen();
    say("That is all. The result is in the terminal.", false);
  } catch {
    say("Eyeline has stopped. The terminal says why.", false);
  }
};
say("Put this window on the screen to be calibrated. Sit as you usually do, and look at the middle of each dot.", true);
