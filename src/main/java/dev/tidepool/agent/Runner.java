package dev.tidepool.agent;

import java.util.concurrent.atomic.AtomicBoolean;

/**
 * An ordered queue's request for a thread, which lasts until the queue is empty.
 *
 * @param command runs the queue's tasks
 * @param tasks Vert.x's queue
 * @param hasThread whether Vert.x's pool would have granted it at once
 * @param claimed whether some thread has taken it up
 */
record Runner(
    Runnable command, Object tasks, OrderedQueue queue, boolean hasThread, AtomicBoolean claimed) {}
