package dev.tidepool.pool;

/**
 * An accepted task.
 *
 * @param senderLeft frees what the sender's wait takes; the task goes on
 */
public record Receipt(String id, boolean durable, boolean joined, Runnable senderLeft) {}
