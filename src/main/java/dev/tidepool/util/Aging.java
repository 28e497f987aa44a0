package dev.tidepool.util;

/** Against starvation: one turn in ten goes to lower priorities, if they have waited long. */
public final class Aging {
  public static final int FAIR_TURN = 10;
  public static final long STARVING_MS = 5_000;

  private Aging() {}

  public static boolean isFairTurn(long turnsSoFar) {
    return turnsSoFar % FAIR_TURN == FAIR_TURN - 1;
  }
}
