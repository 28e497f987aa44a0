package dev.tidepool.simulation;

import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.function.IntToDoubleFunction;

/** Serves all its callers at one speed, which depends on how many there are. */
final class SharedServer {
  private record Call(double doneAt, Runnable then) {}

  private final PriorityQueue<Call> calls =
      new PriorityQueue<>(Comparator.comparingDouble(Call::doneAt));
  private final Timeline time;
  private final IntToDoubleFunction slowdown;
  private double speed = 1;
  private double progress;
  private double progressedAt;
  private long plans;

  SharedServer(Timeline time, IntToDoubleFunction slowdown) {
    this.time = time;
    this.slowdown = slowdown;
  }

  void call(double workMs, Runnable then) {
    advance();
    calls.add(new Call(progress + workMs, then));
    replan();
  }

  /** For after a change in the slowdown. */
  void replan() {
    advance();
    speed = 1 / slowdown.applyAsDouble(calls.size());
    long plan = ++plans;
    if (!calls.isEmpty() && speed > 0) {
      time.after(
          Math.max(0, calls.element().doneAt - progress) / speed,
          () -> {
            if (plan == plans) {
              Call done = calls.remove();
              replan();
              done.then.run();
            }
          });
    }
  }

  private void advance() {
    progress += (time.now - progressedAt) * speed;
    progressedAt = time.now;
  }
}
