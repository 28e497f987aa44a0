package dev.tidepool.sizing;

/** How an attempt ended, as far as its downstream is concerned. */
public enum Outcome {
  SUCCEEDED,
  FAILED,
  /** It ran out of time, so its result came too late to be used. */
  ABANDONED,
  /** The downstream asked for less. */
  THROTTLED,
  /** Whatever happened says nothing of this downstream. */
  IRRELEVANT
}
