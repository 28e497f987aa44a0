package dev.tidepool.store;

/**
 * What came of a task that was given to {@link TaskStore#put}.
 *
 * @param joined whether an earlier task has this id, so that this one was not stored
 */
public record Enqueued(String id, boolean joined) {}
