package dev.tidepool.sizing;

/**
 * One type at one look.
 *
 * @param now on a steady clock that starts at or after 0
 * @param wallClock the same moment since the epoch, which other nodes see too
 * @param startedAt when each running task started
 * @param computingSince the same for those that are on a processor or ready for one
 * @param parked running tasks that wait for another thread of this JVM, and not for I/O or time
 * @param waiting tasks that lack only a place under the limit, or a worker
 * @param outOfWorkers whether the pool has no further worker for this type
 * @param processors how many this type may keep busy
 * @param slotLengths those that the pool's types want for their trials, one bit for each
 */
@SuppressWarnings("ArrayRecordComponent") // Made and read once, never compared.
public record Observation(
    long now,
    long wallClock,
    long[] startedAt,
    long[] computingSince,
    int parked,
    int waiting,
    boolean outOfWorkers,
    int processors,
    long slotLengths) {}
