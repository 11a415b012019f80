addEventListener("keydown", (event) => {
  const slides = [...document.querySelectorAll(".slide")];
  const here = slides.findIndex((slide) => slide.getBoundingClientRect().bottom > innerHeight / 2);
  const [next, back] = [here + 1, here - 1];
  const wanted = {
    ArrowRight: next, ArrowDown: next, PageDown: next, " ": event.shiftKey ? back : next,
    ArrowLeft: back, ArrowUp: back, PageUp: back, Home: 0, End: slides.length - 1,
  }[event.key] ?? -1;
  // On a narrow screen the slides flow like a page, and the keys scroll as usual.
  if (!slides[wanted] || innerWidth <= 700 || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  slides[wanted].scrollIntoView({ block: "center" });
});
