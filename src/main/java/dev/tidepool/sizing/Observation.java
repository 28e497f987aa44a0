package dev.tidepool.sizing;

/**
 * What a pool looks like at one tick.
 *
 * @param now nanoseconds on any steady clock that starts at or after 0
 * @param startedAt when each running task started
 * @param waiting tasks that could run if there were workers, and those just refused for want of one
 * @param computing running tasks that are on a processor or ready for one, rather than blocked
 * @param parked running tasks that wait for another thread of this JVM, rather than for I/O or time
 */
@SuppressWarnings("ArrayRecordComponent") // Made and read once a tick, never compared.
public record Observation(long now, long[] startedAt, int waiting, int computing, int parked) {}
