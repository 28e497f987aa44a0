package dev.tidepool.api;

/**
 * How far a running task has come, as it last said.
 *
 * @param total 0 if that is not known
 */
public record Progress(long done, long total) {}
