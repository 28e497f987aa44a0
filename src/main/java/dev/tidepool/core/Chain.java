package dev.tidepool.core;

/**
 * Jobs that run one after another, as those of an ordered queue do. A fixed pool gives them one
 * place in its order of arrival, and one thread from then until the last has ended.
 */
public final class Chain {
  /** The number of the job that took that place. Owned by the scheduler's lock. */
  long place;
}
