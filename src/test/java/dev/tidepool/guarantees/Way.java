package dev.tidepool.guarantees;

/** The ways in which a task can reach a pool. */
enum Way {
  LAMBDA,
  PAYLOAD,
  BUS,
  HTTP,
  SOURCE,
  STORE,
  // These carry no options, so only their type's defaults apply.
  EXECUTOR,
  STAGE,
  ROUTE;

  boolean hasOptions() {
    return compareTo(EXECUTOR) < 0;
  }

  /** An executor runs a command once. */
  boolean isRetried() {
    return this != EXECUTOR && this != STAGE;
  }
}
