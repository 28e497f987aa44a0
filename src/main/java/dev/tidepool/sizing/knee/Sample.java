package dev.tidepool.sizing.knee;

/**
 * One measurement of a downstream. The first three figures are logarithms.
 *
 * @param level the concurrency at which the tasks started, which decides their wait in a queue
 * @param crowd the concurrency that they met while they ran, which slows a server
 * @param noise the variance of the run time's error
 * @param ofLongCalls whether each task counted by its length, so that the long ones dominate
 * @param isExperiment whether the limit set the concurrency, and not the traffic
 * @param beginsRush whether it is an experiment, and the sample before it was none
 */
record Sample(
    double level,
    double crowd,
    double runTime,
    double noise,
    boolean ofLongCalls,
    boolean isExperiment,
    boolean beginsRush) {}
