package dev.tidepool.api;

/**
 * What became of the tasks of an exhausted {@link TaskSource}. {@code failed} includes cancelled.
 */
public record LoadSummary(long succeeded, long failed, long returned) {}
