package dev.tidepool.verticle;

/** One of Vert.x's worker pools, whose threads a pool uses in place of worker verticles. */
public interface Lender {
  /** Runs the turns of the worker with this number, from 0, on a thread that is free. */
  void execute(int worker, Runnable turns);

  /** Called on that thread before each turn. */
  void beforeTurn();

  /** Whether anyone listens at this address. If not, the application is spared the message. */
  boolean isHeard(String address);
}
