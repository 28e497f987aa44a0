package dev.tidepool.api;

/** What an operator can do to a task. Each leaves tasks in other states alone. */
public enum TaskAction {
  /** Gives a dead stored task its attempts and its deadline again. */
  RETRY,

  /** Ends a waiting task's delay or backoff. It still waits for its key and its turn. */
  RUN_NOW,

  /** Cancels a task that waits or runs. */
  CANCEL,

  /** Cancels a dead stored task, so that it is deleted after {@code retentionMs}. */
  DISCARD
}
