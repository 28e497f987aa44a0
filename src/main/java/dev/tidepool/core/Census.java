package dev.tidepool.core;

/**
 * What the running tasks' threads are doing at one moment.
 *
 * @param computing on a processor, or ready for one
 * @param parked waiting for another thread of this JVM
 */
public record Census(int computing, int parked) {}
