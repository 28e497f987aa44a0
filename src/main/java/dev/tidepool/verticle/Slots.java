package dev.tidepool.verticle;

import io.vertx.core.Vertx;
import io.vertx.core.shareddata.Shareable;
import java.util.BitSet;

/**
 * Numbers for the private worker pools of one pool name. A number is reused, since metrics keep
 * every name for ever, but only after its thread is gone, since a shared name is a shared thread.
 * They outlive a pool, whose successor must avoid the threads it left behind.
 */
final class Slots implements Shareable {
  private final BitSet taken = new BitSet();

  static Slots of(Vertx vertx, String prefix) {
    return vertx
        .sharedData()
        .<String, Slots>getLocalMap("dev.tidepool.slots")
        .computeIfAbsent(prefix, name -> new Slots());
  }

  synchronized int take() {
    int slot = taken.nextClearBit(0);
    taken.set(slot);
    return slot;
  }

  synchronized void free(int slot) {
    taken.clear(slot);
  }
}
