package dev.tidepool.sizing;

/**
 * One measurement of a downstream. The first three figures are logarithms.
 *
 * @param level the concurrency at which the tasks started, which decides their wait in a queue
 * @param crowd the concurrency that they met while they ran, which slows a server
 * @param noise the variance of the run time's error
 * @param ofLongCalls whether each task counted by its length, so that the long ones dominate
 * @param isOfKnownKinds whether the types were measured apart, and each has calls of one length
 * @param isExperiment whether the limit set the concurrency, and not the traffic
 */
record Sample(
    double level,
    double crowd,
    double runTime,
    double noise,
    boolean ofLongCalls,
    boolean isOfKnownKinds,
    boolean isExperiment) {}
