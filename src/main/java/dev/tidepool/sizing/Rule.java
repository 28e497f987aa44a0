package dev.tidepool.sizing;

/** The rules that can be left out, so that tests can show what goes wrong without each. */
enum Rule {
  FLOW,
  LEAP,
  GATE,
  SUSTAINED_RISE,
  LULL,
  PROBE,
  REST,
  COUNT,
  JUMP,
  FAILURES,
  CPU,
  HUNG,
  STALL
}
