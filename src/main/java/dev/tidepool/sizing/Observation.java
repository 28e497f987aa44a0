package dev.tidepool.sizing;

/**
 * One downstream at one look.
 *
 * @param now on a steady clock that starts at or after 0
 * @param wallClock the same moment since the epoch, which other nodes see too
 * @param running how many of its tasks run
 * @param computingSince when each of those started that is on a processor or ready for one
 * @param allParked whether all of them wait for other threads, and none for I/O or time
 * @param inLine the most that wait for one and the same lock, semaphore or connection pool
 * @param parents those that are waiting while a task that they gave to this pool is unfinished
 * @param waiting tasks that lack only a place under the limit, or a worker
 * @param urgent whether the oldest of those has used much of the time until its deadline
 * @param outOfWorkers whether its tasks wait for a worker, or for room that is kept for others
 * @param processors how many it may keep busy
 * @param turnLengths those that the pool's downstreams want, one bit for each
 * @param busyTypes how many types the pool has in use
 */
@SuppressWarnings("ArrayRecordComponent") // Made and read once, never compared.
public record Observation(
    long now,
    long wallClock,
    int running,
    long[] computingSince,
    boolean allParked,
    int inLine,
    int parents,
    int waiting,
    boolean urgent,
    boolean outOfWorkers,
    int processors,
    long turnLengths,
    int busyTypes) {}
