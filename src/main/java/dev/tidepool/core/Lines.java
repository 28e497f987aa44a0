package dev.tidepool.core;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Finds the {@link Line}s in which running tasks wait: those that are parked at one object. */
final class Lines {
  private final Lanes lanes;

  /** By the number that stands for the object, or by the downstream whose line is guessed. */
  private final Map<Object, Line> known = new LinkedHashMap<>();

  Lines(Lanes lanes) {
    this.lanes = lanes;
  }

  /** Returns whether the next look should come soon. */
  boolean look(List<Worker> seen, long now) {
    Map<Object, List<Worker>> waiting = new HashMap<>();
    for (Worker worker : seen) {
      worker.inLineSince =
          !worker.isInLine() ? -1 : worker.inLineSince < 0 ? now : worker.inLineSince;
      if (worker.isInLine()) {
        waiting.computeIfAbsent(worker.line, unused -> new ArrayList<>(1)).add(worker);
      }
    }
    guessLines(waiting);
    for (Worker worker : seen) {
      for (Object key : worker.isInLine() ? List.of(worker.line, worker.lane().home) : List.of()) {
        if (waiting.getOrDefault(key, List.of()).size() > 1) {
          known.computeIfAbsent(key, unused -> new Line(lanes, key instanceof Downstream));
        }
      }
    }
    if (known.isEmpty()) {
      return false;
    }
    Map<Lane, List<Worker>> running = new HashMap<>();
    seen.forEach(
        worker -> running.computeIfAbsent(worker.lane(), lane -> new ArrayList<>()).add(worker));
    known.forEach((key, line) -> line.look(waiting.getOrDefault(key, List.of()), running, now));
    known.values().removeIf(Line::isForgotten);
    return known.values().stream().anyMatch(Line::isUndecided);
  }

  /**
   * Some connection pools park each waiter at an object of its own. If their types name one
   * downstream, those waiters are taken for one line, which must then pass the same tests.
   */
  private void guessLines(Map<Object, List<Worker>> waiting) {
    for (List<Worker> parked : List.copyOf(waiting.values())) {
      Worker worker = parked.get(0);
      Downstream home = worker.lane().home;
      if (parked.size() == 1 && !known.containsKey(worker.line) && home.isNamed()) {
        waiting.computeIfAbsent(home, unused -> new ArrayList<>()).add(worker);
      }
    }
  }

  /** Sends the lane home, and forgets where it was seen. */
  void forget(Lane lane) {
    known.values().forEach(line -> line.forget(lane));
    lane.doubtfulLine = null;
    lanes.place(lane, lane.home);
  }
}
